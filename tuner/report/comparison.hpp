#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/model/result/result.hpp"

// The winner beside its baselines, for the terminal and the report alike.
namespace lt {

// One sentence. A baseline's timing is absent where it failed or was not run.
std::string verdict_text(const Best& best, const std::optional<Timing>& default_timing,
                         const std::optional<Timing>& occupancy_api);

struct ComparedConfig {
  std::string role;
  std::optional<Usage> usage;
  Metrics metrics;
};

// The winner, then each baseline that ran and is another config.
std::vector<ComparedConfig> compared_configs_in(const Best& best);

struct Figure {
  std::string text = "-";
  std::optional<double> percent;
};

struct FigureRow {
  std::string label;
  std::vector<Figure> figures;  // one for each contender
  bool is_detail = false;       // which a terminal has no room for
};

// Resources, then counters. A row that no contender has a figure for is left out.
std::vector<FigureRow> figure_rows(const std::vector<ComparedConfig>& compared_configs);

}  // namespace lt
