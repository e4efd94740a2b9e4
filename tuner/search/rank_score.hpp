#pragma once

#include <cstddef>
#include <vector>

#include "tuner/model/space/recording.hpp"

namespace lt {

// A point, and how good it is. More is better.
struct Scored {
  Point point;
  double score = 0;
};

// In the same order, with the normal quantile of each one's rank as its score: times span decades, and only the order
// of the fast ones matters. A failure ties with the slowest success, or comes below it if all successes tie.
std::vector<Scored> rate(const std::vector<Outcome>& outcomes);

void sort_best_first(std::vector<Scored>& points);

// At most `most` of the points, best first: half are the best, and half the last of the others.
std::vector<Scored> best_and_latest(const std::vector<Scored>& points, std::size_t most);

}  // namespace lt
