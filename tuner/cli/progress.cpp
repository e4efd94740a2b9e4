#include "tuner/cli/progress.hpp"

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "tuner/cli/console.hpp"

namespace lt::cli {
namespace {

bool is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string text_of(const launchtune::Progress& progress) {
  std::string text = fmt::format("{}/{} done, {} failed", progress.done, progress.planned, progress.failed);
  if (progress.seconds_left) {
    const auto seconds = std::lround(*progress.seconds_left);
    text += fmt::format(", {}:{:02} left", seconds / 60, seconds % 60);
  }
  if (!progress.best.empty()) text += fmt::format(", best {} ({})", time_text(progress.best_us), progress.best);
  return text;
}

}  // namespace

ProgressLine::ProgressLine() : live_(is_terminal()) {}

void ProgressLine::show(const launchtune::Progress& progress) {
  if (Clock::now() - shown_ < Seconds(live_ ? 0.1 : 5)) return;
  shown_ = Clock::now();
  drawn_ = live_;
  // With wrapping off, a line wider than the terminal is cut and can still be redrawn.
  const std::string text = text_of(progress);
  std::fputs((live_ ? "\r\033[K\033[?7l" + text + "\033[?7h" : text + "\n").c_str(), stderr);
}

void ProgressLine::erase() {
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace lt::cli
