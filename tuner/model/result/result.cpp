#include "tuner/model/result/result.hpp"

namespace lt {

bool same_sizes(const Bindings& a, const Bindings& b) { return std::ranges::is_permutation(a, b); }

std::string gpu_and_sizes_text(const Device& device, const Bindings& sizes) {
  return sizes.empty() ? device.name : device.name + ", " + to_string(sizes);
}

Config with_rewrites(Config plain, const Rewrites& rewrites) {
  plain.max_registers.reset();
  plain.rewrites = rewrites;
  return plain;
}

bool keeps_conditions(const Best& best, const Spec& spec) {
  return std::ranges::all_of(best.cleared_where, [&](const std::string& condition) {
    return std::ranges::count(spec.launch.where, condition, &Expression::canonical_text) > 0;
  });
}

bool merge(Result& result, const Best& best) {
  Best* const old = entry_for(result, best);
  if (old == nullptr) {
    // Each GPU's entries stay together, so that runs on different GPUs change different lines.
    const auto by_name = [](const Best& a, const Best& b) { return a.device.name < b.device.name; };
    result.best.push_back(best);
    std::ranges::stable_sort(result.best, by_name);
    return true;
  }
  if (best.measured == Measured::replay && old->measured == Measured::gpu) return false;
  *old = best;
  return true;
}

}  // namespace lt
