#pragma once

#include <future>
#include <memory>
#include <optional>

#include "tuner/compile/compiler.hpp"
#include "tuner/compile/kernel_analysis.hpp"
#include "tuner/measure/bench.hpp"
#include "tuner/program/capture/capture_draft.hpp"

namespace lt::plugin {

// Runs drafts of a capture on a GPU, as `tune` will. A draft's default is what runs.
class Replayer {
 public:
  Replayer(const Command& worker, int device, const Path& folder, CompilePool& pool, Checkpoint checkpoint);

  // Reads the draft's files, and compiles it. Refuses as `tune` would.
  void load(const CaptureDraft& draft);
  // These three are about the draft that was loaded. A cubin has no PTX.
  const Code& code() const { return code_; }
  KernelAnalysis analysis() const { return analyse_kernel(problem_.spec, code_, default_); }
  const Device& device() const { return gpu_.device; }

  // Its files of expected output become the truth.
  Measurement replay();
  bool disagrees_with_itself() const { return reference_.disagrees_with_itself; }
  // Whether some launches of the same data give different bits.
  bool output_varies();

  // Runs a draft that differs from the replayed one only in its launch and its defaults. The status is `skipped` where
  // it cannot compile or launch.
  Measurement probe(const CaptureDraft& draft);
  void compile_ahead(const CaptureDraft& draft);

  // The machine code of drafts that differ in their [kernel]. It is empty for one that does not compile.
  std::vector<std::optional<CubinKernel>> compile_each(const std::vector<CaptureDraft>& drafts);

 private:
  Problem problem_of(const CaptureDraft& draft) const;
  Measurement measure(const Candidate& candidate, const std::string& audit_check = "");

  Path spec_path_;
  CompilePool& pool_;
  Checkpoint checkpoint_;
  std::unique_ptr<Bench> bench_;
  Gpu gpu_;
  std::shared_future<std::string> harness_cubin_;
  Problem problem_;
  std::optional<Compiler> compiler_;
  Code code_;
  Candidate default_;
  Reference reference_;
};

}  // namespace lt::plugin
