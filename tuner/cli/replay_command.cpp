#include <algorithm>

#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/formats/recording_csv.hpp"
#include "tuner/search/replay.hpp"
#include "tuner/tune/hints.hpp"

namespace lt::cli {

void run(const ReplayCommand& command) {
  const Replay replay(read_recording(command.recording));
  if (command.recording.extension() == ".toml")
    refuse({command.recording}, "a result holds only the winners; give its journal, which ends in .trials.jsonl");
  if (may_cover_several_problems(replay.recording())) {
    say("warning",
        "the first column is 'device', so this file may mix several GPUs or sets of sizes, whose times cannot be "
        "compared; keep only the rows of one");
  }
  const std::vector<Outcome>& rows = replay.recording().rows;
  if (fastest_first(rows).empty())
    refuse({command.recording}, "no config here has the status 'ok' and a time, so there is nothing to score");
  SearchOptions options{.budget = command.budget.value_or(0), .in_flight = command.jobs};
  if (command.warm_start) {
    options.hints = hints_for(replay.space(), read_recording(*command.warm_start));
    if (options.hints.empty()) say("warning", command.warm_start->string() + " has no config that fits this space");
  }

  Document runs(Document::Kind::array);
  std::vector<double> scores;
  double score = 0;
  double tried = 0;
  for (std::size_t index = 0; index < command.seeds; ++index) {
    options.seed = command.first_seed + index;
    const ReplayRun replayed = replay.run(command.strategy, options);
    runs.push(replayed.rows);
    scores.push_back(replayed.score);
    score += replayed.score;
    tried += static_cast<double>(replayed.rows.size());
  }
  const auto seeds = static_cast<double>(command.seeds);
  if (command.json) return print_json(Document().set("score", score / seeds).set("scores", scores).set("runs", runs));
  print(
      fmt::format("Replayed {} with {:.0f} of {}, on {}.\nScore {:.3f} (the optimum's time over the best found); the "
                  "worst seed has {:.3f}.\n",
                  command.strategy, tried / seeds, counted(rows.size(), "config"), counted(command.seeds, "seed"),
                  score / seeds, std::ranges::min(scores)));
}

}  // namespace lt::cli
