#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/foreground.hpp"
#include "tuner/plugin/exchange.hpp"

namespace lt::plugin {

struct Watched {
  Ending ending;
  std::vector<Report> reports;
  std::vector<std::string> warnings;
  bool is_blind = false;  // the plugin could not look, so finding nothing means nothing
};

// Runs a program to its end with the plugin `library` in it. `folder` is empty and private.
Watched watch(const Command& program, const Path& library, const Path& folder, std::optional<Wanted> wanted);

}  // namespace lt::plugin
