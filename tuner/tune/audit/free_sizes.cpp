#include "tuner/tune/audit/free_sizes.hpp"
#include "tuner/tune/audit/evidence.hpp"

#include <algorithm>
#include <cmath>

namespace lt {
namespace {

constexpr double most_extra_bytes = 1 << 29;

double data_bytes_of(const Candidate& candidate) {
  double bytes = 0;
  for (const Buffer& buffer : candidate.arguments.buffers) bytes += static_cast<double>(buffer.bytes());
  return bytes;
}

const std::int64_t* length_in(const Bindings& changed, const Problem& problem, const std::string& name) {
  const Value* value = find(changed, name);
  const auto* length = (value != nullptr ? value : find(problem.sizes, name))->get_if<std::int64_t>();
  return length != nullptr && *length > 0 && *length < (std::int64_t{1} << 48) ? length : nullptr;
}

// Decides about one size.
class SizeAudit {
 public:
  SizeAudit(const ProblemSpace& space, Auditor& auditor, Checks& checks, const Disturbance& disturbance)
      : space_(space), auditor_(auditor), checks_(checks), disturbance_(disturbance) {}

  // Why the winner may not be served at other values, if it may not.
  std::optional<std::string> error_in(const std::string& name) {
    has_passed_ = false;
    const Value& own = *find(space_.problem.sizes, name);
    std::optional<std::string> error;
    if (const std::int64_t* length = length_in({}, space_.problem, name)) {
      error = error_in_length(name, *length);
    } else if (const auto* number = own.get_if<double>()) {
      for (const double other : {*number / 2, 3 * *number + 1, -*number})
        error = error ? error : error_at({{name, {other}}}, false);
    } else if (const auto* integer = own.get_if<std::int64_t>()) {
      for (const std::int64_t other : {*integer / 2 + 1, *integer / 2 + 2, *integer / 2 + 37})
        error = error ? error : error_at({{name, {other}}}, false);
    }
    return error || has_passed_ ? error : "";
  }

  std::optional<std::string> error_at(const Bindings& sizes, bool needs_reference) {
    const AuditCase audit_case{.name = "at " + to_string(sizes), .sizes = sizes, .disturbance = disturbance_};
    last_ = auditor_.try_on_winner(checks_.of_case(audit_case), Stage::ragged);
    has_passed_ |= last_.outcome == AuditOutcome::passed;
    if (last_.outcome == AuditOutcome::failed)
      return fmt::format("it is wrong {}: {}", audit_case.name, last_.measurement.detail);
    if (last_.outcome != AuditOutcome::reference_fails || !needs_reference) return std::nullopt;
    return fmt::format("{} the reference {}", audit_case.name, last_.measurement.detail);
  }

  // The first length from `wanted` on that `where` allows, since a header serves no other.
  std::optional<Binding> allowed_from(const std::string& name, std::int64_t wanted) const {
    constexpr std::int64_t most_steps = 1024;
    for (std::int64_t length = wanted; length <= wanted + most_steps; ++length) {
      const Binding size{name, {length}};
      if (size.value != *find(space_.problem.sizes, name) &&
          checks_.runner().can_compare_at({size}, auditor_.winner().config))
        return size;
    }
    return std::nullopt;
  }

 private:
  std::optional<std::string> error_in_length(const std::string& name, std::int64_t length) {
    const Trial& winner = auditor_.winner();
    const CaseRunner& runner = checks_.runner();
    // The time may grow with the square of a size.
    const double most_growth =
        std::min(most_extra_bytes / data_bytes_of(space_.default_code.candidate), std::sqrt(50'000 / winner.time_us()));
    OtherSizes other = other_sizes_than(length, tiles_of(winner.config), most_growth);
    for (const auto& [same_name, filling] : sizes_that_fill_gpu(space_, runner, winner, {name}))
      other.large.push_back(*filling.get_if<std::int64_t>());
    std::ranges::sort(other.large);

    const auto error_near = [&](std::int64_t wanted, bool needs_reference) {
      const std::optional<Binding> size = allowed_from(name, wanted);
      last_ = {AuditOutcome::not_run};
      return size ? error_at({*size}, needs_reference) : std::nullopt;
    };
    // A reference that takes the smaller one may have a limit at the size itself.
    for (const std::int64_t wanted : other.near) {
      if (auto error = error_near(wanted, wanted == other.near.front())) return error;
    }
    for (const std::int64_t wanted : other.small) {
      if (auto error = error_near(wanted, false)) return error;
      if (last_.outcome != AuditOutcome::passed) break;
    }
    std::int64_t largest = length;
    for (const std::int64_t wanted : other.large) {
      const std::optional<Candidate> candidate = runner.candidate_at({{name, {wanted}}}, winner.config);
      if (candidate && wanted > 4 * length && data_bytes_of(*candidate) > 2 * most_extra_bytes) break;
      std::optional<std::string> error = error_near(wanted, false);
      // Far above the tuned size, the reference's own rounding may have outgrown the tolerance.
      if (error && (wanted <= 4 * length || is_grossly_wrong(last_.measurement))) return error;
      if (last_.outcome == AuditOutcome::reference_fails) break;
      if (last_.outcome == AuditOutcome::passed) largest = wanted;
    }
    return largest < 2 * length ? error_near(length + length / 2 + 1, false) : std::nullopt;
  }

  const ProblemSpace& space_;
  Auditor& auditor_;
  Checks& checks_;
  Disturbance disturbance_;
  CheckResult last_;
  bool has_passed_ = false;
};

}  // namespace

Bindings sizes_that_fill_gpu(const ProblemSpace& space, const CaseRunner& runner, const Trial& winner,
                             const std::vector<std::string>& names) {
  const std::int64_t enough_blocks =
      std::int64_t{2} * space.problem.device.sm_count * winner.usage->occupancy.blocks_per_sm;
  Bindings sizes;
  std::int64_t blocks = runner.candidate_at({}, winner.config)->launch.grid.volume();
  for (bool has_grown = true; has_grown && blocks < enough_blocks;) {
    has_grown = false;
    for (const std::string& name : names) {
      // A size below the block adds no block until it has doubled several times.
      const std::int64_t* length = length_in(sizes, space.problem, name);
      for (std::int64_t factor = 2; length != nullptr && *length * factor <= std::max<std::int64_t>(2 * *length, 4096);
           factor *= 2) {
        Bindings larger = sizes;
        assign(larger, name, {*length * factor});
        const std::optional<Candidate> candidate = runner.candidate_at(larger, winner.config);
        if (!candidate || data_bytes_of(*candidate) > 2 * most_extra_bytes) break;
        if (candidate->launch.grid.volume() <= blocks) continue;
        blocks = candidate->launch.grid.volume();
        sizes = std::move(larger);
        has_grown = true;
        break;
      }
    }
  }
  return sizes;
}

Bindings small_sizes(const ProblemSpace& space, const CaseRunner& runner, const Config& winner,
                     const std::vector<std::string>& names) {
  constexpr int small_bytes = 1 << 19;
  constexpr std::int64_t least_length = 256;
  Bindings sizes;
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = false;
    for (const std::string& name : names) {
      const std::int64_t* length = length_in(sizes, space.problem, name);
      if (length == nullptr || *length < 2 * least_length) continue;
      Bindings smaller = sizes;
      assign(smaller, name, {*length / 2});
      const std::optional<Candidate> candidate = runner.candidate_at(smaller, winner);
      // A long size that no buffer follows is a count of steps.
      if (!candidate || (data_bytes_of(*candidate) < small_bytes && *length < small_bytes)) continue;
      sizes = std::move(smaller);
      has_shrunk = true;
    }
  }
  return sizes;
}

std::vector<std::string> find_free_sizes(const ProblemSpace& space, Auditor& auditor, Checks& checks,
                                         const std::vector<std::string>& names, const Disturbance& disturbance,
                                         const Listener& listener) {
  SizeAudit size_audit(space, auditor, checks, disturbance);
  const bool is_default = auditor.winner().config == space.default_config();
  const auto note = [&](const Bindings& sizes, const std::string& reason) {
    if (!reason.empty() && !is_default)
      listener.note(fmt::format("the winner is served only at {}, since {}", to_string(sizes), reason));
  };
  std::vector<std::string> free_sizes;
  Bindings own;
  Bindings ragged;
  for (const std::string& name : names) {
    const Binding size{name, *find(space.problem.sizes, name)};
    if (const std::optional<std::string> error = size_audit.error_in(name)) {
      note({size}, *error);
      continue;
    }
    free_sizes.push_back(name);
    own.push_back(size);
    const std::int64_t* length = length_in({}, space.problem, name);
    if (const auto odd =
            length != nullptr && *length > 3 ? size_audit.allowed_from(name, (*length - 3) | 1) : std::nullopt)
      ragged.push_back(*odd);
  }
  // A corner may be wrong where each edge is right.
  const std::optional<std::string> error = ragged.size() > 1 ? size_audit.error_at(ragged, false) : std::nullopt;
  if (error) note(own, *error);
  return error ? std::vector<std::string>() : free_sizes;
}

}  // namespace lt
