#pragma once

#include "drivers/system/foreground.hpp"

namespace lt::plugin {

// The variables under which a program runs with the plan in a folder. `libraries` is launchtune's own folder of them.
Variables plan_environment(const Path& plan, const Path& libraries);

}  // namespace lt::plugin
