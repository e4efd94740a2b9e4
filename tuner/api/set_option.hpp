#pragma once

#include "tuner/api/include/launchtune/launchtune.hpp"

namespace launchtune::detail {

// By the name of its flag on the command line, without the dashes. Each "size" adds one.
void set_option(Options& options, const std::string& name, const std::string& text);

}  // namespace launchtune::detail
