#pragma once

#include "tuner/model/recording.hpp"
#include "tuner/run/start.hpp"
#include "tuner/run/store.hpp"
#include "tuner/run/tune.hpp"

namespace lt {

// What the problems of one `tune` share.
struct Equipment {
  const TuneOptions& options;
  const Listener& listener;
  Compiler& compiler;
  ReferenceKernel& reference;
  Bench& bench;
  Store& store;
  TimeSpent& spent;
  bool has_counters = true;  // until reading them fails
};

Tuned tune_problem(const Problem& problem, Equipment& equipment, const Recording& hints, Clock::time_point deadline);

}  // namespace lt
