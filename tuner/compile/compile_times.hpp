#pragma once

#include <cmath>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace lt {

// What sets a compile apart from the others: "TILE=8".
using Traits = std::vector<std::string>;

// Learns which traits make a compile long. Each is taken to multiply the time by a factor of its own.
class CompileTimes {
 public:
  void note_start(const Traits& traits) {
    for (const std::string& trait : traits) ++effects_[trait].starts;
  }

  void learn(const Traits& traits, double seconds) {
    constexpr std::size_t most_samples = 256;
    if (samples_.size() == most_samples) samples_.pop_front();
    Sample& sample = samples_.emplace_back(Sample{std::log(seconds)});
    for (const std::string& trait : traits) sample.effects.push_back(&effects_[trait]);
    fit();
  }

  // Higher for a longer compile. Short ones finish first, so a trait that no finished compile has counts as long. Of
  // such traits the rarest come first, so that the first compiles show as many as they can.
  double length_of(const Traits& traits) const {
    double length = 0;
    for (const std::string& trait : traits) {
      const auto found = effects_.find(trait);
      const Effect effect = found != effects_.end() ? found->second : Effect();
      length += (effect.is_known ? effect.log_factor : 1) + 0.2 / (1 + effect.starts);
    }
    return length;
  }

 private:
  struct Effect {
    double log_factor = 0;
    int starts = 0;
    bool is_known = false;
  };
  struct Sample {
    double log_s = 0;
    std::vector<Effect*> effects;
    double unexplained = 0;
  };

  // Ridge regression, one trait at a time. Plain means would credit a trait with the company that it happened to keep.
  void fit() {
    constexpr int passes = 4;
    constexpr double ridge = 0.5;
    double mean = 0;
    for (const Sample& sample : samples_) mean += sample.log_s / static_cast<double>(samples_.size());
    std::map<Effect*, std::vector<Sample*>> seen_in;
    for (Sample& sample : samples_) {
      sample.unexplained = sample.log_s - mean;
      for (Effect* effect : sample.effects) {
        *effect = {.starts = effect->starts, .is_known = true};
        seen_in[effect].push_back(&sample);
      }
    }
    for (int pass = 0; pass < passes; ++pass) {
      for (const auto& [effect, samples] : seen_in) {
        double step = -ridge * effect->log_factor;
        for (const Sample* sample : samples) step += sample->unexplained;
        step /= static_cast<double>(samples.size()) + ridge;
        effect->log_factor += step;
        for (Sample* sample : samples) sample->unexplained -= step;
      }
    }
  }

  std::map<std::string, Effect> effects_;
  std::deque<Sample> samples_;  // the latest
};

}  // namespace lt
