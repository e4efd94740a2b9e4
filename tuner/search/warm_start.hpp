#pragma once

#include <map>
#include <optional>
#include <random>
#include <vector>

#include "tuner/search/features.hpp"
#include "tuner/search/gaussian_process.hpp"
#include "tuner/search/rank_score.hpp"

namespace lt {

// What the hints say about every point of a space.
class WarmStart {
 public:
  WarmStart(std::vector<Outcome> hints, const Space& space, const FeatureMap& features, std::mt19937_64& random);

  // The hinted points that did not fail, fastest first.
  const std::vector<Outcome>& leaders() const { return leaders_; }

  // How far to believe the opinion, given how well it foretold these results. 0 if the hints are too few to have one.
  double trust(const std::vector<Scored>& results) const;
  // The point's score among the hints, known or predicted. Only for a trust other than 0.
  double opinion(const Point& point) const;

 private:
  const FeatureMap& features_;
  std::vector<Outcome> leaders_;
  std::map<Point, double> scores_;
  std::optional<GaussianProcess> model_;
};

}  // namespace lt
