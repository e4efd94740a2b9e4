#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tuner/compile/pool.hpp"
#include "tuner/emit/table.hpp"
#include "tuner/formats/document.hpp"
#include "tuner/model/spec.hpp"

// What the commands share: the two output streams, signals, and this program as its own worker.
namespace lt::cli {

// To standard output.
void print(std::string_view text);
void print_json(const Document& json);
// To standard error, as "warning: text".
void say(std::string_view kind, std::string_view text);

// From this call on, SIGINT and SIGTERM make `stop_if_interrupted` throw.
void catch_interrupts();
void stop_if_interrupted();

// `kind` is "compile" or "measure". $LAUNCHTUNE_WORKER names another program to start.
Command worker_command(const std::string& kind);
PoolOptions usual_pool_options();

// From the values of --size.
std::vector<Rule> size_overrides(const Spec& spec, const std::vector<std::string>& assignments);
// From the value of --arch.
Device device_for(const std::string& arch);

}  // namespace lt::cli
