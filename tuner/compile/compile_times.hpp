#pragma once

#include <cmath>
#include <map>
#include <string>
#include <vector>

namespace lt {

// What sets a compile apart from the others: "TILE=8".
using Traits = std::vector<std::string>;

// Learns which traits make a compile long. Each is taken to multiply the time by a factor of its own.
class CompileTimes {
 public:
  void learn(const Traits& traits, double seconds) {
    all_.add(std::log(seconds));
    for (const std::string& trait : traits) by_trait_[trait].add(std::log(seconds));
  }

  // Higher for a longer compile. Short ones finish first, so a trait that no finished compile has counts as long.
  double length_of(const Traits& traits) const {
    double length = 0;
    for (const std::string& trait : traits) {
      const auto found = by_trait_.find(trait);
      length += found == by_trait_.end() ? 1 : found->second.value - all_.value;
    }
    return length;
  }

 private:
  struct Mean {
    double value = 0;
    double count = 0;
    void add(double sample) { value += (sample - value) / ++count; }
  };

  Mean all_;
  std::map<std::string, Mean> by_trait_;
};

}  // namespace lt
