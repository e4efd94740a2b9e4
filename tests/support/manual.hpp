#pragma once

#include <string>
#include <vector>

#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"

namespace lt::testing {

// The fenced blocks of one language in a page of docs/.
inline std::vector<std::string> examples_in(const std::string& page, const std::string& language) {
  const std::string text = read_file(source_folder() / "docs" / page);
  const std::string opening = "\n```" + language + "\n";
  std::vector<std::string> blocks;
  for (std::size_t at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
    at += opening.size();
    blocks.push_back(text.substr(at, text.find("```", at) - at));
  }
  return blocks;
}

// Types commands into a shell that finds the built program and the toolkit's, up to the first that fails.
inline ProcessOutput type_in(const Scratch& folder, const std::string& commands, const Environment& environment = {},
                             const Path& more_programs = {}) {
  const std::string script = "PATH=$1:$2:$PATH; cd \"$3\"\n" + commands;
  return run_program(
      with_environment(environment, {"sh", "-ec", script, "sh", programs_folder(), more_programs, folder.path()}));
}

// Does all that the first page of the manual says.
inline ProcessOutput follow_first_kernel(const Scratch& folder, const Path& nvcc, const Environment& environment = {}) {
  const std::vector<std::string> sources = examples_in("first-kernel.md", "cuda");
  folder.write("blur.cu", sources.at(0));
  folder.write("main.cu", sources.at(1));
  std::string commands;
  for (const std::string& block : examples_in("first-kernel.md", "sh")) commands += block;
  return type_in(folder, commands, environment, nvcc.parent_path());
}

}  // namespace lt::testing
