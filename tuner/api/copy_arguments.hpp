#pragma once

#include <map>

#include "drivers/files.hpp"
#include "tuner/api/plan.hpp"
#include "tuner/model/live.hpp"

namespace launchtune::detail {

// Copies a program's arguments, and the memory that they point to, into files in `folder`. `today` is the default
// with the spec's own data, and tells where the pointers are and how far each reaches. The context must be current.
lt::LiveArguments copy_arguments(const lt::Spec& spec, const lt::Candidate& today, const lt::Signature& signature,
                                 void** values, const std::map<std::size_t, std::string>& constants,
                                 const lt::Path& folder);

}  // namespace launchtune::detail
