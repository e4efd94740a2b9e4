#pragma once

#include <map>

#include "drivers/system/files.hpp"
#include "tuner/api/prepared_launch.hpp"
#include "tuner/model/spec/live_arguments.hpp"

namespace launchtune::detail {

// Copies a program's arguments, and the memory that they point to, into files in `folder`. `default_candidate` is the
// default with the spec's own data, and tells where the pointers are and how far each reaches. The context must be
// current.
lt::LiveArguments copy_arguments(const lt::Spec& spec, const lt::Candidate& default_candidate,
                                 const lt::Signature& signature, void** values,
                                 const std::map<std::size_t, std::string>& constants, const lt::Path& folder);

}  // namespace launchtune::detail
