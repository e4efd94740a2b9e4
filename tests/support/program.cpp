#include "tests/support/program.hpp"

#include <cstdlib>

namespace lt::testing {

Path programs_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

Path source_folder() {
  const char* folder = std::getenv("LAUNCHTUNE_SOURCE_DIR");
  return std::filesystem::absolute(folder != nullptr ? folder : LAUNCHTUNE_SOURCE_DIR);
}

Command with_environment(Environment environment, const Command& program) {
  environment.try_emplace("LAUNCHTUNE_CACHE_DIR", programs_folder() / "test-cache");
  Command command = {"env", "-u", "LAUNCHTUNE_WORKER"};
  for (const auto& [name, value] : environment) command.push_back(fmt::format("{}={}", name, value));
  command.insert(command.end(), program.begin(), program.end());
  return command;
}

ProcessOutput launchtune(const std::vector<std::string>& arguments, Environment environment, Command launcher) {
  launcher.push_back(programs_folder() / "launchtune");
  Command command = with_environment(std::move(environment), launcher);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_program(command);
}

Document json_of(const ProcessOutput& finished) {
  if (std::optional<Document> json = parse_json(finished.out, {"standard output"})) return *json;
  fail(Cause::failed, "no JSON, and exit status {}:\n{}{}", finished.exit_status, finished.out, finished.err);
}

}  // namespace lt::testing
