#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tuner/api/include/launchtune/launchtune.hpp"
#include "tuner/api/workers.hpp"
#include "tuner/formats/document.hpp"
#include "tuner/model/result/result.hpp"
#include "tuner/model/spec/spec.hpp"
#include "tuner/report/table.hpp"
#include "tuner/tune/options.hpp"

// What the commands share: the two output streams, signals, and common flags.
namespace lt::cli {

// To standard output.
void print(std::string_view text);
void print_json(const Document& json);
// To standard error, as "warning: text".
void say(std::string_view kind, std::string_view text);

// From this call on, SIGINT, SIGTERM and SIGHUP make `stop_if_interrupted` throw.
void catch_interrupts();
bool is_interrupted();
void stop_if_interrupted();
// From this call on, a process that has not stopped a second after such a signal says this and exits at once. That is
// only for work which may be killed at any moment.
void set_exit_message(std::string_view text);

// Says its notes and warnings on standard error, and stops when interrupted.
Listener console_listener();

// Refuses an output that has no folder, is one, or is one of `inputs` under any name.
void check_output(const Path& output, const std::vector<Path>& inputs);
// And an existing source, array, spec, result or journal, which a slip of tab completion would destroy.
void check_derived_output(const Path& output, const std::vector<Path>& inputs);
// A result's own file, its spec and its journal.
std::vector<Path> files_of(const Result& result, const Path& file);

// The folder of the libraries that go into other programs.
Path own_libraries();
// Refuses a command line with nothing after its --.
void require_program(const Command& program);

// From the values of --size.
launchtune::Sizes sizes_of(const std::vector<std::string>& assignments);
std::vector<Rule> size_overrides(const Spec& spec, const std::vector<std::string>& assignments);
// From the value of --arch.
Device device_for(const std::string& arch);

}  // namespace lt::cli
