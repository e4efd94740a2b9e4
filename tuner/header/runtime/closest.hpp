#pragma once

#include <cstddef>

#include "tuner/header/runtime/value.hpp"

// Which of a result's entries suits a GPU and a set of sizes.
namespace launchtune_runtime {

// From the best to the worst. `none` refuses to launch.
enum class Match : std::uint8_t { exact, nearest_size, same_arch, untuned, none };

// How far apart two sizes are: 1 if they are equal, else more.
constexpr double ratio(const Value& a, const Value& b) {
  if (equal(a, b).holds()) return 1;
  if (!numbers(a, b) || a.real <= 0 || b.real <= 0) return 1e20;
  const double times = a.real > b.real ? a.real / b.real : b.real / a.real;
  return times > 1 ? times : 1 + 0x1p-52;
}

// `distance` is the product of the sizes' ratios.
constexpr Match match_of(bool same_name, bool same_arch, double distance) {
  if (!same_arch) return Match::none;
  return !same_name ? Match::same_arch : distance > 1 ? Match::nearest_size : Match::exact;
}

struct Rank {
  Match match = Match::none;
  double distance = 0;

  constexpr bool beats(const Rank& other) const {
    return match != other.match ? match < other.match : distance < other.distance;
  }
};

}  // namespace launchtune_runtime
