#pragma once

#include <string_view>

#include "drivers/files.hpp"
#include "tuner/model/problem.hpp"

namespace lt {

// `path` names the spec in errors, and is what its own paths are relative to.
Spec parse_spec(std::string_view text, const Path& path);

// A folder, such as a capture, stands for the spec of this name in it.
constexpr std::string_view spec_in_folder = "spec.toml";
Spec load_spec(const Path& path);

// Reads the headers of the .npy files that the spec names at these sizes.
Problem load_problem(const Spec& spec, const Bindings& sizes, const Device& device);

// A size from the command line: "n=1024", "n=2**20", "n=[256, 512]", "matrix=web".
Rule parse_size(std::string_view assignment, const Spec& spec);

}  // namespace lt
