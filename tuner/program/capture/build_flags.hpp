#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/system/error.hpp"
#include "drivers/system/files.hpp"

namespace lt::plugin {

// Those of nvcc's flags that decide a kernel's machine code, as a spec spells them. The cubin itself tells the
// architecture and the register cap.
struct BuildFlags {
  std::vector<std::string> options;
  std::vector<Path> include;
  std::optional<Path> file;  // the compile_commands.json that they are from
};

// Adds those of a command line, whose paths are relative to `folder`.
void add_build_flags(const std::string& command, const Path& folder, const Location& location, BuildFlags& flags);

// Refuses a file that does not list the source.
BuildFlags read_compile_commands(const Path& file, const Path& source);

// From the first compile_commands.json that lists the source: in the program's folder, the source's, a folder above
// either, or the `build` in one of those.
BuildFlags find_build_flags(const Path& source, const Path& program);

}  // namespace lt::plugin
