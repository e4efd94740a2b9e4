#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/model/result/trial.hpp"
#include "tuner/model/spec/candidate.hpp"
#include "tuner/model/spec/spec.hpp"

namespace lt {

// Whether rounding explains how `wrong` differs from the truth. `jittered` is how the reference differs when only the
// last bits of its inputs change.
bool is_explained_by_rounding(const Measurement& wrong, const Measurement& jittered, const Arguments& arguments);

// Whether an output that passed differs by more than rounding does.
bool differs_beyond_rounding(const Measurement& passed, const Measurement& jittered, const Arguments& arguments);
// Whether a wrong output is off by more than the rounding of far longer sums.
bool is_grossly_wrong(const Measurement& wrong, const Arguments& arguments);

// An error that goes one way, as that of dropped terms does.
struct Bias {
  std::string direction;    // "out is too low"
  double share = 0;         // of the numbers' magnitude
  bool is_certain = false;  // chance cannot explain it, even on one set of data
};
std::optional<Bias> bias_in(const Measurement& measurement, const Arguments& arguments, const Tolerance& tolerance);

// Says so where a candidate's output is shorter than what the reference wrote, by more than padding.
std::optional<std::string> shortened_output(const Candidate& candidate, const Candidate& reference,
                                            const std::vector<OutputSummary>& outputs);

// Whether a gain comes from launching fewer threads that each do as much as before. `thinned_us` is the default's time
// with only as many threads as the candidate.
bool gains_by_less_work(double candidate_us, double default_us, double thinned_us);

}  // namespace lt
