#pragma once

#include <string>
#include <vector>

#include "tuner/model/result/result.hpp"

namespace lt {

// "With rewrites: 1.42× faster than the default, at 48.2 µs."
std::string rewritten_verdict(const Best& best);
// For each rewrite, what it gave and how to get the same in the source.
std::vector<std::string> rewrite_advice(const Rewritten& rewritten);

}  // namespace lt
