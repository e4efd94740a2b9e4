#include "tuner/compile/compiler.hpp"

#include <algorithm>

#include "tuner/compile/route.hpp"

namespace lt {

namespace {

Traits traits_of(const Config& config) {
  Traits traits{"max_registers=" + to_string(knob_of(config, "max_registers"))};
  for (const auto& [name, value] : config.parameters) traits.push_back(name + "=" + to_string(value));
  return traits;
}

bool makes_same_jobs(const Recipe& a, const Recipe& b) {
  return a.route == b.route && a.spec.kernel.name == b.spec.kernel.name &&
         a.spec.kernel.options == b.spec.kernel.options &&
         std::ranges::equal(a.device_code.files, b.device_code.files, {}, &SourceFile::text, &SourceFile::text);
}

}  // namespace

Compiler::Compiler(const Recipe& recipe, const Problem& problem, const Config& first, CompilePool& pool,
                   const Checkpoint& checkpoint, std::span<const Config> likely)
    : pool_(pool), recipe_(std::make_shared<const Recipe>(recipe)) {
  const auto routing = run_on(pool_, [usual = recipe_, problem, first](const CompilePool::Compile& compile) {
    return find_route(*usual, problem, first, compile);
  });
  pool_.submit_together([&] {
    for (const Config& config : likely) {
      try {
        if (variant_key(problem, config) != variant_key(problem, first)) compile(problem, config);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a define fails there, and its trial will say so
      }
    }
  });
  Routed routed = wait_for(routing, checkpoint);
  if (!likely.empty() && !makes_same_jobs(recipe, routed.recipe)) {
    abandon();
    recent_.clear();
  }
  recipe_ = std::make_shared<const Recipe>(std::move(routed.recipe));
  std::promise<Code> known;
  known.set_value(std::move(routed.code));
  recent_.emplace(variant_key(problem, first), known.get_future());
}

FutureCode Compiler::compile(const Problem& problem, const Config& config, bool keep_ptx) {
  constexpr std::size_t most_recent = 4096;
  Variant variant = variant_of(*recipe_, problem, config);
  variant.keep_ptx = keep_ptx;
  const std::string key = wire::encode(variant);
  if (const auto found = recent_.find(key); found != recent_.end()) return found->second;

  if (recent_order_.size() == most_recent) {
    recent_.erase(recent_order_.front());
    recent_order_.pop_front();
  }
  recent_order_.push_back(key);
  return recent_[key] = run_on(
             pool_,
             [recipe = recipe_, variant](const CompilePool::Compile& compile) {
               return build(*recipe, variant, compile);
             },
             traits_of(config));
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
