#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/system/files.hpp"

namespace lt {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// A program and its arguments. No shell ever sees them.
using Command = std::vector<std::string>;

// Whole messages, in order, between two processes.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // False when the other end is gone.
  bool send(std::string_view message);
  // Waits for a message. Empty when the other end is gone, or stops in the middle of one.
  std::optional<std::string> receive();
  // Whether `receive` has something to say within `limit`.
  bool ready(Seconds limit) const;

 private:
  Descriptor socket_;
};

// A child process that speaks over a channel, and never outlives this object or this process.
class Child {
 public:
  explicit Child(const Command& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  Channel& channel() { return channel_; }
  // Kills it if it still runs, and says how it ended: "exit status 1", "signal 11 (Segmentation fault)".
  std::string stop();

 private:
  pid_t pid_ = 0;
  Channel channel_{Descriptor()};
};

// A time limit for a child. It stands still while this process is suspended, as by a scheduler, since the child is too.
class Timeout {
 public:
  Timeout(Seconds limit, Seconds poll_period) : left_(limit), poll_period_(poll_period) {}
  // Ask once in each period.
  bool has_expired();

 private:
  Seconds left_;
  Seconds poll_period_;
  Clock::time_point asked_ = Clock::now();
};

// Of a variable such as PATH, without the empty ones.
std::vector<Path> folders_in_variable(const char* name);

// Whether such an end came from outside, as when the system runs out of memory, and says nothing of the child's work.
bool was_killed(std::string_view end);

// The child's end of the channel. From this call on, the child dies when its parent does.
Channel channel_to_parent();

struct ProcessOutput {
  int exit_status = 0;  // 128 + the signal, if one ended it
  std::string out;
  std::string err;
};

// Runs a program, looked up in PATH, to its end.
ProcessOutput run_program(const Command& command);

}  // namespace lt
