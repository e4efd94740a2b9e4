#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/progress.hpp"
#include "tuner/formats/result_file.hpp"

namespace lt::cli {
namespace {

launchtune::Result tune_with_progress(const launchtune::Spec& spec, launchtune::Options options) {
  ProgressLine line;
  options.progress = [&](const launchtune::Progress& progress) { line.show(progress); };
  options.cancelled = is_interrupted;
  options.message = [&](std::string_view kind, std::string_view text) {
    line.erase();
    say(kind, text);
  };
  try {
    return launchtune::tune(spec, options);
  } catch (const launchtune::Error& error) {
    const launchtune::Progress& latest = line.latest();
    if (error.cause() != launchtune::Error::Cause::cancelled || latest.best.empty()) throw;
    fail(Cause::interrupted, "interrupted after {}; the best so far is {} at {}. The same command{} resumes.",
         counted(latest.done, "config"), latest.best, time_text(latest.best_us),
         options.fresh ? " without --fresh" : "");
  }
}

}  // namespace

void run(const TuneCommand& command) {
  catch_interrupts();
  launchtune::Options options = command.options;
  options.sizes = sizes_of(command.sizes);
  if (options.result.empty()) options.result = result_path_for(command.spec);

  const auto show = [&](const launchtune::Result& result) { print(command.json ? result.json() : result.summary()); };
  try {
    show(tune_with_progress(launchtune::Spec::load(command.spec), options));
  } catch (const launchtune::NoWinner& failure) {
    show(failure.result());
    throw;
  }
}

}  // namespace lt::cli
