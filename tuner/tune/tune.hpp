#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tuner/model/result/tune_report.hpp"
#include "tuner/tune/options.hpp"

namespace lt {

// Tunes each of the spec's sets of sizes, and saves each winner as soon as it is known.
TuneReport tune(const Spec& spec, const TuneOptions& options, const Listener& listener);

}  // namespace lt
