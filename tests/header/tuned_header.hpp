#pragma once

#include <gmock/gmock.h>

#include "tests/support/consumer.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {

inline ProcessOutput header(const Project& project, Words options = {}, const std::string& name = "tuned.hpp") {
  options.insert(options.begin(), {"header", project / "spec.tuned.toml", "-o", project / name});
  return launchtune(options, project.environment);
}

// What g++ says to the header of a project that has been tuned, followed by `code`.
inline std::string complaints(const Project& project, const std::string& code, const Words& options = {}) {
  if (const ProcessOutput made = header(project, options); made.exit_status != 0) return made.err;
  Command command{"g++", "-fsyntax-only"};
  command.insert(command.end(), strict_flags.begin(), strict_flags.end());
  return complaints_of(command, project,
                       "#include \"tuned.hpp\"\nnamespace k = tuned::scale;\nusing k::Match;\n" + code);
}

inline void edit(const Project& project, const std::string& file, std::string_view from, std::string_view to) {
  project.write(file, replace_all(read_file(project / file), from, to));
}

}  // namespace lt::testing
