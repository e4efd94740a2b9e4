#pragma once

#include <string>

#include "tuner/run/tune.hpp"

namespace lt {

// The verdict, the winner beside both baselines, what became of the other configs, and the launch to paste.
std::string summary_of(const Tuned& tuned);

// The winner as CUDA C++.
std::string launch_text(const Tuned& tuned);

}  // namespace lt
