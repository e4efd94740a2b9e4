#pragma once

#include "drivers/system/foreground.hpp"

namespace lt::plugin {

// LD_PRELOAD, with the library added that stands in front of the driver. `libraries` is launchtune's own folder of
// them.
Variables::value_type preload_variable(const Path& libraries);
// The variables under which a program runs with the plan in a folder.
Variables plan_environment(const Path& plan, const Path& libraries);

}  // namespace lt::plugin
