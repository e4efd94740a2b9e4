#include "tests/support/consumer.hpp"

#include "drivers/cuda/toolkit.hpp"

namespace lt::testing {

std::string complaints_of(Command command, const Scratch& folder, const std::string& source, const std::string& name) {
  command.insert(command.begin() + 1, {folder.write(name, source), "-o", folder / "program"});
  for (const Path& headers : toolkit_include_folders()) command.insert(command.end(), {"-isystem", headers});
  const ProcessOutput compiled = run_program(command);
  return compiled.exit_status == 0 ? "" : command.front() + " failed:\n" + compiled.out + compiled.err;
}

std::string output_of(Command command, const Scratch& folder, const std::string& source, const std::string& name) {
  if (std::string complaints = complaints_of(std::move(command), folder, source, name); !complaints.empty())
    return complaints;
  const ProcessOutput ran = run_program({folder / "program"});
  return ran.out + ran.err + (ran.exit_status == 0 ? "" : "exit status " + std::to_string(ran.exit_status));
}

}  // namespace lt::testing
