#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>

#include <thread>

#include "drivers/system/process.hpp"

namespace lt::testing {

// While it lives, whatever outlives one of this process's children becomes this process's child.
class Orphanage {
 public:
  Orphanage() { prctl(PR_SET_CHILD_SUBREAPER, 1); }
  Orphanage(const Orphanage&) = delete;
  Orphanage& operator=(const Orphanage&) = delete;
  ~Orphanage() { prctl(PR_SET_CHILD_SUBREAPER, 0); }

  // Whether they all end by themselves.
  static bool empties() {
    const Clock::time_point start = Clock::now();
    while (waitpid(-1, nullptr, WNOHANG) >= 0) {
      if (Clock::now() - start > Seconds(30)) return false;
      std::this_thread::sleep_for(Seconds(0.001));
    }
    return true;
  }
};

// Starts a command, and ends it with SIGKILL after that long.
inline void kill_after(Seconds delay, const Command& command) {
  const Child child(command);
  std::this_thread::sleep_for(delay);
}

}  // namespace lt::testing
