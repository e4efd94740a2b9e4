#include "tuner/compile/compiler.hpp"

#include "tuner/compile/route.hpp"

namespace lt {

Compiler::Compiler(const Recipe& recipe, const Problem& problem, const Config& first, CompilePool& pool,
                   const Checkpoint& checkpoint)
    : pool_(pool) {
  const auto settle = [recipe, problem, first](const CompilePool::Compile& compile) {
    return find_route(recipe, problem, first, compile);
  };
  Routed routed = wait_for(run_on(pool_, settle), checkpoint);
  recipe_ = std::make_shared<const Recipe>(std::move(routed.recipe));
  std::promise<Code> known;
  known.set_value(std::move(routed.code));
  recent_.emplace(variant_key(problem, first), known.get_future());
}

FutureCode Compiler::compile(const Problem& problem, const Config& config, bool keep_ptx) {
  constexpr std::size_t most_recent = 1024;
  Variant variant = variant_of(*recipe_, problem, config);
  variant.keep_ptx = keep_ptx;
  const std::string key = wire::encode(variant);
  if (const auto found = recent_.find(key); found != recent_.end()) return found->second;

  if (recent_order_.size() == most_recent) {
    recent_.erase(recent_order_.front());
    recent_order_.pop_front();
  }
  recent_order_.push_back(key);
  return recent_[key] = run_on(pool_, [recipe = recipe_, variant](const CompilePool::Compile& compile) {
           return build(*recipe, variant, compile);
         });
}

void Compiler::abandon() {
  std::erase_if(recent_,
                [](const auto& entry) { return entry.second.wait_for(Seconds(0)) != std::future_status::ready; });
  pool_.drop_waiting_tasks();
}

std::string Compiler::variant_key(const Problem& problem, const Config& config) const {
  return wire::encode(variant_of(*recipe_, problem, config));
}

}  // namespace lt
