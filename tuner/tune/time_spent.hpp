#pragma once

#include "drivers/process.hpp"

namespace lt {

// What the coordinator was waiting for. Compiles go on all the while, so they count only when nothing else can.
struct TimeSpent {
  double startup_s = 0;  // the driver, the context, the data and the reference
  double compile_s = 0;
  double gpu_s = 0;
  double search_s = 0;
};

// Does `work`, and adds its time to `seconds`.
template <class Work>
decltype(auto) charged_to(double& seconds, const Work& work) {
  struct Charge {
    double& seconds;
    Clock::time_point start = Clock::now();
    ~Charge() { seconds += Seconds(Clock::now() - start).count(); }
  } const charge{seconds};
  return work();
}

}  // namespace lt
