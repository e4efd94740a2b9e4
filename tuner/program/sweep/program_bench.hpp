#pragma once

#include <regex>

#include "tuner/measure/bench.hpp"
#include "tuner/program/sweep/builder.hpp"
#include "tuner/program/sweep/outputs.hpp"
#include "tuner/tune/options.hpp"

namespace lt::sweep {

// Measures a config by building the program, running it and verifying what it gives.
class ProgramBench : public Bench {
 public:
  ProgramBench(const Settings& settings, Builder& builder, Command worker, Path plugin, const Listener& listener);

  // Runs the default a few times, to learn the truth and what varies in it. Fails where the default does.
  void run_default(const Config& config);
  // What was compared, in a sentence.
  std::string verification() const;
  // Of the figure that the program prints, for which a sample stands.
  double figure_of(double sample_us) const;

  Gpu gpu() override;
  Reference prepare(const Setup&) override { return {{.samples_us = {1}}}; }
  Measurement measure(const Candidate& candidate, const SamplingPolicy& policy) override;
  bool prefers(const Config& config) const override { return builder_.is_built(texts_of(config.parameters)); }
  std::vector<Metrics> count(const std::vector<Candidate>&, const std::vector<std::string>&) override { return {}; }

 private:
  struct Ran {
    Measurement fault;
    RunOutcome outcome;
    double figure = 0;  // what is measured, in its own unit
    std::string figure_line;
    std::string output;  // what is verified
  };

  Ran run(const Texts& texts, Seconds limit);
  void read_figure(Ran& ran, const Path& printed, const Path& log) const;
  double sample_of(double figure) const;

  const Settings& settings_;
  Builder& builder_;
  Command worker_;
  Path plugin_;
  const Listener& listener_;
  std::regex pattern_;
  Texts default_;
  Seconds limit_{0};
  double unit_ = 1;  // the power of ten nearest to the default's figure
  std::string device_;
  std::optional<ExpectedOutput> expected_;
};

}  // namespace lt::sweep
