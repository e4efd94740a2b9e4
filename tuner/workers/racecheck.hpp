#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "drivers/system/checkpoint.hpp"
#include "drivers/system/process.hpp"
#include "tuner/model/spec/candidate.hpp"

namespace lt {

struct SharedMemoryRace {
  std::string first_access;  // "Read access at scale+0x30"
  bool is_second_a_write = true;
  bool is_between_warps = true;

  std::string description() const;
};

struct RacecheckReport {
  std::vector<SharedMemoryRace> races;
  std::optional<std::string> error;  // why there is no answer
};

// A worker that runs under compute-sanitizer's racecheck, which finds races on shared memory even where they do no harm
// in the launch at hand.
class Racecheck {
 public:
  // `worker` runs `serve_racecheck`. Without a `sanitizer`, nothing ever starts.
  Racecheck(std::optional<Path> sanitizer, Command worker, int device_index)
      : sanitizer_(std::move(sanitizer)), worker_(std::move(worker)), device_index_(device_index) {}

  bool is_installed() const { return sanitizer_.has_value(); }
  bool is_running() const { return child_ != nullptr; }
  // It gets ready in the background.
  void start();
  // Likewise, it ends there.
  void stop();
  RacecheckReport run(const Candidate& candidate, const std::string& harness_cubin, const Checkpoint& checkpoint);

 private:
  RacecheckReport give_up(std::string error);

  std::optional<Path> sanitizer_;
  Command worker_;
  int device_index_;
  std::optional<TemporaryFolder> folder_;
  std::unique_ptr<Child> child_;
  std::future<void> stopping_;
  std::size_t log_bytes_read_ = 0;
};

// The one that LAUNCHTUNE_SANITIZER names, else the toolkit's. None where that variable is empty.
std::optional<Path> find_compute_sanitizer();

// The worker's side.
void serve_racecheck(Channel& channel);

}  // namespace lt
