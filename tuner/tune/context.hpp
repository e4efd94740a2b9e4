#pragma once

#include "tuner/compile/default_code.hpp"
#include "tuner/measure/bench.hpp"
#include "tuner/tune/options.hpp"
#include "tuner/tune/resume/result_store.hpp"
#include "tuner/tune/time_spent.hpp"

namespace lt {

// The services that the problems of one spec share on one model of GPU.
struct TuneContext {
  const TuneOptions& options;
  const Listener& listener;
  Compiler& compiler;
  ReferenceKernel& reference;
  Bench& bench;
  std::shared_future<std::string> harness_cubin;
  ResultStore& store;
  TimeSpent& spent;
  bool has_counters = true;  // until reading them fails
};

}  // namespace lt
