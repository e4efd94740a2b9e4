#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "drivers/system/checkpoint.hpp"
#include "tuner/compile/kernel_source.hpp"

namespace lt {

using FutureCode = std::shared_future<Code>;

// Runs `work` on the pool.
template <class Work>
auto run_on(CompilePool& pool, Work work, Traits traits = {}) {
  using Output = std::invoke_result_t<Work, const CompilePool::Compile&>;
  const auto task = std::make_shared<std::packaged_task<Output(const CompilePool::Compile&)>>(std::move(work));
  auto future = task->get_future().share();
  pool.submit([task](const CompilePool::Compile& compile) { (*task)(compile); }, std::move(traits));
  return future;
}

// Turns one spec's configs into code, ahead of need, and never the same variant twice.
class Compiler {
 public:
  // Compiles `first` to learn which method works, and which overload is meant. Refuses where it does not compile.
  Compiler(const KernelSource& kernel_source, const Problem& problem, const Config& first, CompilePool& pool,
           const Checkpoint& checkpoint);

  // The same in two steps, before which it compiles nothing. The `likely` configs start beside the first, in the hope
  // that the usual method works. `start` may be repeated once more is known of the GPU, and keeps the compiles that
  // still fit.
  explicit Compiler(CompilePool& pool) : pool_(pool) {}
  void start(const KernelSource& kernel_source, const Problem& problem, const Config& first,
             std::span<const Config> likely);
  void wait_for_method(const Checkpoint& checkpoint);

  // For a source whose method is settled.
  Compiler(KernelSource kernel_source, CompilePool& pool)
      : pool_(pool), kernel_source_(std::make_shared<const KernelSource>(std::move(kernel_source))) {}

  FutureCode compile(const Problem& problem, const Config& config, bool keep_ptx = false);
  // Starts a compile that may be needed later. Where a define fails at this config, its trial will say so.
  void compile_ahead(const Problem& problem, const Config& config);
  // A config's cubin, in which some blocks start late. Empty where there is no PTX to make it from.
  std::shared_future<std::string> compile_with_delayed_blocks(const Problem& problem, const Config& config,
                                                              std::uint64_t delay_ns);
  // For a source whose other kernels are left out of each compile: the file with them in it.
  std::shared_future<CompileOutput> compile_other_kernels(const Problem& problem, const Config& config);
  // Forgets compiles that have not finished.
  void abandon();

  // Equal for configs that share a compile.
  std::string variant_key(const Problem& problem, const Config& config) const;
  const KernelSource& kernel_source() const { return *kernel_source_; }
  int jobs() const { return pool_.jobs(); }

 private:
  void forget_all();

  CompilePool& pool_;
  std::shared_future<CompiledSource> first_compile_;  // between the two steps
  std::string first_key_;
  std::shared_ptr<const KernelSource> kernel_source_;
  std::map<std::string, FutureCode> recent_;  // older ones are in the cache on disk
  std::deque<std::string> recent_order_;
};

}  // namespace lt
