#pragma once

#include "drivers/system/process.hpp"
#include "tuner/model/result/tune_report.hpp"

namespace lt {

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
