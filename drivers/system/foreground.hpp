#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drivers/process.hpp"

// Runs a program as if the user had started it in this one's place.
namespace lt {

struct Ending {
  int exit_status = 0;  // 128 + the signal, if one ended it
  std::optional<int> signal;
};

using Variables = std::vector<std::pair<std::string, std::string>>;

// It has this process's descriptors, terminal and environment, plus `variables`, and gets each signal that is sent
// here or to the group once. This process stops when its job does. Call it before starting any thread. A program that
// cannot be started is bad input.
Ending run_in_foreground(Command command, const Variables& variables);

// Ends this process in the same way, so that a shell sees no difference.
[[noreturn]] void end_as(const Ending& ending);

}  // namespace lt
