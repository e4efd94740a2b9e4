#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drivers/system/process.hpp"

// Runs a program as if the user had started it in this one's place.
namespace lt {

struct ExitStatus {
  int exit_status = 0;  // 128 + the signal, if one ended it
  std::optional<int> signal;
};

using Variables = std::vector<std::pair<std::string, std::string>>;

// It has this process's descriptors, terminal and environment, plus `variables`, and each signal that another
// process sends here is passed on to it. This process stops when its job does. Call it before starting any thread. A
// program that cannot be started is bad input.
// With `output`, both its output streams go to that file.
ExitStatus run_in_foreground(Command command, const Variables& variables, const Path& output = {});

// Turns this process into the program.
[[noreturn]] void exec_program(Command command, const Variables& variables);

// Ends this process in the same way, so that a shell sees no difference.
[[noreturn]] void end_as(const ExitStatus& ending);

}  // namespace lt
