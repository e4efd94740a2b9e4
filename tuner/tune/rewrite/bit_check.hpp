#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/tune/resume/trial_recorder.hpp"

namespace lt {

// Compares the output of rewritten code with that of its plain code, bit for bit. Verification allows for rounding, and
// a constant can let ptxas fuse a multiplication and an addition that it left apart before.
class BitCheck {
 public:
  BitCheck(const Problem& problem, TrialRecorder& recorder, TuneContext& context)
      : problem_(problem), recorder_(recorder), context_(context) {}

  // A trial that fails becomes wrong. Any passes where the plain code's own output varies.
  bool passes(const Trial& rewritten, const Trial& plain);

 private:
  // Of all the buffers after a launch on the tuned data, and after one on other random numbers.
  using Checksums = std::vector<std::optional<std::uint64_t>>;

  struct Expected {
    Checksums checksums;
    std::optional<bool> varies;  // absent until a rewrite has given other bits
  };

  Candidate candidate_for(const Config& config);
  Measurement launch(const Config& config, std::uint64_t seed);
  Checksums checksums_of(const Config& config);
  // Whether further launches on the tuned data give another checksum.
  bool varies(const Config& plain, std::uint64_t checksum);
  bool matches(const Config& rewritten, const Trial& plain);

  const Problem& problem_;
  TrialRecorder& recorder_;
  TuneContext& context_;
  std::map<std::string, Expected> expected_;  // by launch
};

}  // namespace lt
