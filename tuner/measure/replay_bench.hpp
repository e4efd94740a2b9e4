#pragma once

#include <memory>
#include <string>

#include "tuner/measure/bench.hpp"

namespace lt {

// Answers from a journal, on the device of its newest run. A config that was not recorded is skipped.
// `file` names the journal in messages.
std::unique_ptr<Bench> make_replay_bench(Journal journal, std::string file);

}  // namespace lt
