#pragma once

#include <string_view>

#include "drivers/system/files.hpp"
#include "tuner/model/spec/problem.hpp"

namespace lt {

class Document;

// `path` names the spec in errors, and is what its own paths are relative to. A T1 file counts as a spec.
Spec read_spec(const Document& root, const Path& path);
Spec parse_spec(std::string_view text, const Path& path);

// A folder, such as a capture, stands for the spec of this name in it.
constexpr std::string_view spec_in_folder = "spec.toml";
Spec load_spec(const Path& path);
// Its paths are relative to the working directory. `source` is the text of kernel.source, which then need not exist.
Spec parse_spec_in_memory(std::string_view text, std::optional<std::string> source);

// Reads the headers of the .npy files that the spec names at these sizes.
Problem load_problem(const Spec& spec, const Bindings& sizes, const Device& device);

// The text of a size that replaces the spec's own: "1024", "2**20", "[256, 512]", "web".
Expression parse_size(const std::string& name, const std::string& text, const Location& location, const Spec& spec);

}  // namespace lt
