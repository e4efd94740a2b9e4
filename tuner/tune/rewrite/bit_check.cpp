#include "tuner/tune/rewrite/bit_check.hpp"

#include "tuner/tune/audit/cases.hpp"

namespace lt {
namespace {

constexpr const char* check_name = "same bits";

}  // namespace

Candidate BitCheck::candidate_for(const Config& config) {
  return candidate_of(problem_, config, recorder_.evaluator().code_for(config));
}

Measurement BitCheck::launch(const Config& config, std::uint64_t seed) {
  Candidate candidate = candidate_for(config);
  candidate.randomness.seed = seed;
  const SamplingPolicy policy{
      .stage = Stage::audit, .timeout_s = recorder_.use_own_reference(), .audit_check = check_name};
  return charged_to(context_.spent.audit_s, [&] { return context_.bench.measure(candidate, policy); });
}

BitCheck::Checksums BitCheck::checksums_of(const Config& config) {
  Checksums checksums{launch(config, 0).output_checksum};
  if (!random_buffers(candidate_for(config).arguments).empty()) checksums.push_back(launch(config, 1).output_checksum);
  return checksums;
}

bool BitCheck::varies(const Config& plain, std::uint64_t checksum) {
  constexpr int repeats = 3;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    if (launch(plain, 0).output_checksum.value_or(checksum) != checksum) return true;
  }
  return false;
}

bool BitCheck::matches(const Config& rewritten, const Trial& plain) {
  Expected& expected = expected_[plain.launch_hash];
  if (expected.checksums.empty()) expected.checksums = checksums_of(plain.config);
  const std::optional<std::uint64_t> checksum = expected.checksums.front();
  if (!checksum) return false;
  if (expected.varies.value_or(false) || checksums_of(rewritten) == expected.checksums) return true;
  if (!expected.varies) expected.varies = varies(plain.config, *checksum);
  return *expected.varies;
}

bool BitCheck::passes(const Trial& rewritten, const Trial& plain) {
  if (recorder_.audited(rewritten, check_name) != nullptr) return true;
  // A replay has no checksums, but its journal says which variants passed.
  if (recorder_.run().measured == Measured::replay) return launch(rewritten.config, 0).status == Status::ok;
  if (matches(rewritten.config, plain)) {
    recorder_.record(
        {Stage::audit, {.config = rewritten.config, .launch_hash = rewritten.launch_hash, .audit = {{check_name}}}});
    return true;
  }
  Trial failed = rewritten;
  failed.measurement = {Status::wrong, "its output is not the plain code's, bit for bit"};
  recorder_.record({Stage::rejected, failed});
  recorder_.evaluator().overrule(failed);
  return false;
}

}  // namespace lt
