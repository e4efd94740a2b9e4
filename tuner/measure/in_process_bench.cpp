#include "tuner/measure/worker.hpp"

namespace lt {
namespace {

class InProcessBench : public Bench {
 public:
  InProcessBench(int device_index, CompilePool& pool, Checkpoint checkpoint)
      : local_(make_local_bench(device_index, [](double) {})), harness_(local_->gpu(), pool, std::move(checkpoint)) {}

  Gpu gpu() override { return local_->gpu(); }

  Reference prepare(const Setup& setup) override {
    Reference reference = local_->prepare(harness_.added_to(setup));
    require_survival(setup.reference.config, reference.measurement);
    return reference;
  }

  Measurement measure(const Candidate& candidate, const Effort& effort) override {
    Measurement measurement = local_->measure(candidate, effort);
    require_survival(candidate.config, measurement);
    return measurement;
  }

  std::vector<Metrics> count(const std::vector<Candidate>& candidates, const std::vector<std::string>& extra) override {
    return local_->count(candidates, extra);
  }

 private:
  static void require_survival(const Config& config, const Measurement& measurement) {
    if (measurement.status != Status::crashed) return;
    fail(Cause::failed,
         "{} crashed, and this process can no longer use the GPU: {}. Rule it out with launch.where, or tune in a "
         "worker",
         to_string(config), measurement.detail);
  }

  std::unique_ptr<Bench> local_;
  HarnessCode harness_;
};

}  // namespace

std::unique_ptr<Bench> make_in_process_bench(int device_index, CompilePool& pool, Checkpoint checkpoint) {
  return std::make_unique<InProcessBench>(device_index, pool, std::move(checkpoint));
}

}  // namespace lt
