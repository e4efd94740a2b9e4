#pragma once

#include "tuner/compile/code.hpp"
#include "tuner/compile/pool.hpp"
#include "tuner/model/spec/variant.hpp"

namespace lt {

// Takes from the problem's assumptions those that the config's rewrites make.
RewritePlan rewrite_plan_of(const Problem& problem, const Config& config);

// `plain` is the variant's code without the rewrites, with its PTX.
Code rewrite(const Code& plain, const Variant& variant, const CompilePool::Compile& compile);

// The launch that rewritten code takes in place of this one.
Launch rewritten_launch(Launch launch, const Rewrites& rewrites);

}  // namespace lt
