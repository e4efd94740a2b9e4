#include <map>

#include "tuner/report/page/page.hpp"
#include "tuner/report/program_summary.hpp"

namespace lt {
namespace {

Html time_bar(const std::string& role, double time_us, double longest_us) {
  const std::string bar =
      fmt::format(R"(div class="bar {}" style="width:{:.1f}%")", role, 100 * time_us / std::max(longest_us, 1e-9));
  return tag("div class=time-bar", tag("div class=track", tag(bar)) + tag("span", time_text(time_us)));
}

std::string conditions_of(const plugin::Swap& swap) {
  const auto& [block, grid, least_blocks, most_blocks, shared_bytes] = swap.range;
  std::vector<std::string> conditions{"the block is " + to_string(block)};
  if (grid) conditions.push_back("the grid is " + to_string(*grid));
  if (least_blocks > 1)
    conditions.push_back("there are at least " + counted(static_cast<std::uint64_t>(least_blocks), "block"));
  if (most_blocks < INT64_MAX)
    conditions.push_back("there are at most " + counted(static_cast<std::uint64_t>(most_blocks), "block"));
  if (shared_bytes.value_or(0) > 0)
    conditions.push_back(fmt::format("the dynamic shared memory is {} bytes", *shared_bytes));
  for (const Guard& guard : swap.guards) {
    if (guard.kind != GuardKind::read_only) conditions.push_back(plugin::guard_text(guard));
  }
  const std::string last = conditions.back();
  conditions.pop_back();
  return "Swapped where " + join(conditions, ", ") + (conditions.empty() ? "" : " and ") + last + ".";
}

Html kernel_card(const plugin::KernelOutcome& outcome, const plugin::Plan& plan, double longest_us) {
  const std::string gain =
      outcome.is_changed ? fmt::format("{:.2f}× faster", outcome.before_us / outcome.after_us) : "unchanged";
  const Html name =
      tag("code", brief_name(outcome.symbol)) + " " +
      tag("span class=aside", fmt::format("{} {}", outcome.launches, outcome.launches == 1 ? "launch" : "launches"));
  Html card =
      tag("header", tag("span", name) + tag("strong", gain)) + time_bar("default", outcome.before_us, longest_us);
  if (outcome.is_changed) card += time_bar("winner", outcome.after_us, longest_us);
  if (!outcome.is_changed) card += tag("p", "Left as it is: " + outcome.account + ".");
  for (const plugin::Swap& swap : plan.swaps) {
    if (swap.symbol == outcome.symbol && swap.gpu == outcome.gpu)
      card += tag("p", "Changed: " + swap.changes + ".") + tag("p class=aside", conditions_of(swap));
  }
  return tag(R"(section class="card kernel")", card);
}

}  // namespace

std::string to_html(const plugin::Plan& plan, const std::string& name) {
  std::map<std::string, std::vector<plugin::KernelOutcome>> by_gpu;
  for (const plugin::KernelOutcome& outcome : plan.outcomes) by_gpu[outcome.gpu].push_back(outcome);
  Html body = tag("header", tag("h1", name));
  for (auto& [gpu, outcomes] : by_gpu) {
    std::ranges::stable_sort(outcomes, std::greater(), &plugin::KernelOutcome::before_us);
    body += tag("h2", gpu) + tag("p class=verdict", kernel_time_text(outcomes)) +
            tag("p class=aside", tag(R"(span class="role default")", "the program's own code") + "\u2003" +
                                     tag(R"(span class="role winner")", "with the plan"));
    for (const plugin::KernelOutcome& outcome : outcomes)
      body += kernel_card(outcome, plan, outcomes.front().before_us);
  }
  if (by_gpu.empty()) body += tag("p class=aside", "There is nothing to report.");
  return whole_page(name, tag("main", body));
}

}  // namespace lt
