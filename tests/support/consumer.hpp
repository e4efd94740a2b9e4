#pragma once

#include <string>
#include <vector>

#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"

namespace lt::testing {

// The warnings that a generated header must not raise.
inline const Command strict_flags{"-std=c++17",   "-Wall",    "-Wextra", "-Wpedantic",
                                  "-Wconversion", "-Wshadow", "-Werror"};

// Compiles `source` as a user would, in a folder of headers, with the toolkit's headers in reach.
// `command` is a compiler and its flags. Gives what it printed where it failed, else nothing.
std::string complaints_of(Command command, const Scratch& folder, const std::string& source,
                          const std::string& name = "main.cpp");

// Builds `source` and runs it. Gives all that it printed, or the compiler's complaints.
std::string output_of(Command command, const Scratch& folder, const std::string& source,
                      const std::string& name = "main.cpp");

}  // namespace lt::testing
