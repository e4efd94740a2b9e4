#pragma once

#include <string>

#include "tuner/model/result/journal.hpp"

namespace lt {

// One run for each device and set of sizes, which holds the last word on each config that was tried there. With a
// result, only what its entries rest on.
Journal settled(const Journal& journal, const Result* result = nullptr);

// Both take settled runs.
std::string to_t4(const Journal& runs);
std::string to_csv(const Journal& runs);

// The word for a status under "invalidity".
std::string_view t4_word(Status status);

}  // namespace lt
