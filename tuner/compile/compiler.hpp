#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "tuner/compile/recipe.hpp"

namespace lt {

using FutureCode = std::shared_future<Code>;

// Called often while waiting. It throws to give up.
using Checkpoint = std::function<void()>;

// Runs `work` on the pool.
template <class Work>
auto run_on(CompilePool& pool, Work work, Traits traits = {}) {
  using Output = std::invoke_result_t<Work, const CompilePool::Compile&>;
  const auto task = std::make_shared<std::packaged_task<Output(const CompilePool::Compile&)>>(std::move(work));
  auto future = task->get_future().share();
  pool.submit([task](const CompilePool::Compile& compile) { (*task)(compile); }, std::move(traits));
  return future;
}

template <class T>
T wait_for(const std::shared_future<T>& future, const Checkpoint& checkpoint) {
  while (future.wait_for(Seconds(0.02)) != std::future_status::ready) checkpoint();
  return future.get();
}

// Turns one spec's configs into code, ahead of need, and never the same variant twice.
class Compiler {
 public:
  // Compiles `first` to learn which route works, and which overload is meant. Refuses where it does not compile.
  // The `likely` configs start beside it, in the hope that the usual route works.
  Compiler(const Recipe& recipe, const Problem& problem, const Config& first, CompilePool& pool,
           const Checkpoint& checkpoint, std::span<const Config> likely = {});

  FutureCode compile(const Problem& problem, const Config& config, bool keep_ptx = false);
  // Forgets compiles that have not finished.
  void abandon();

  // Equal for configs that share a compile.
  std::string variant_key(const Problem& problem, const Config& config) const;
  const Recipe& recipe() const { return *recipe_; }
  int jobs() const { return pool_.jobs(); }

 private:
  CompilePool& pool_;
  std::shared_ptr<const Recipe> recipe_;
  std::map<std::string, FutureCode> recent_;  // older ones are in the cache on disk
  std::deque<std::string> recent_order_;
};

}  // namespace lt
