#pragma once

#include <cstddef>
#include <vector>

#include "tuner/model/recording.hpp"

namespace lt {

// A point, and how good it is. More is better.
struct Rated {
  Point point;
  double merit = 0;
};

// In the same order, with the normal quantile of each one's rank as its merit: times span decades, and only the order
// of the fast ones matters. A failure ties with the slowest success, or comes below it if all successes tie.
std::vector<Rated> rate(const std::vector<Outcome>& outcomes);

void sort_best_first(std::vector<Rated>& points);

// At most `most` of the points, best first: half are the best, and half the last of the others.
std::vector<Rated> best_and_latest(const std::vector<Rated>& points, std::size_t most);

}  // namespace lt
