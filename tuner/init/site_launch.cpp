#include <algorithm>

#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"

// The [launch] table from a launch site. The site has one block, and the spec must stay right for others.
namespace lt::draft {
namespace {

bool reads_block(const std::string& rule) {
  return std::ranges::any_of(names_in(rule),
                             [](const std::string& name) { return name.starts_with("block_") && name.size() == 7; });
}

bool spans_blocks(std::size_t axis, const SourceHints& hints) {
  return hints.has(fmt::format("blockIdx_{0} *|, blockDim_{0}", "xyz"[axis])) ||
         hints.has(fmt::format("blockDim_{0} *|, blockIdx_{0}", "xyz"[axis])) ||
         hints.has(fmt::format("blockIdx_{0} ) * blockDim_{0}", "xyz"[axis])) || hints.uses("this_grid");
}

// Where the site's grid does not name its block, a kernel that counts its threads across blocks must keep their total.
SiteRule grid_for_any_block(const LaunchSite& site, std::size_t axis, const SourceHints& hints,
                            const SpecDraft& draft) {
  SiteRule rule = axis < site.grid.size() ? site.grid[axis] : "1";
  if (!rule || draft.block.is_required || reads_block(*rule) || !spans_blocks(axis, hints) || hints.uses("sync"))
    return rule;
  if (axis >= draft.block.extents.size()) return draft.block.extents.empty() ? std::nullopt : rule;
  const std::string total =
      draft.block.extents[axis] == "1" ? *rule : in_brackets(*rule) + " * " + draft.block.extents[axis];
  return fmt::format("ceil_div({}, {})", integer_of(total) ? std::to_string(*integer_of(total)) : total,
                     block_name(axis));
}

// A constant that is a multiple of the block is likely to be that much for each thread.
Line site_shared_line(const std::string& rule, const std::string& remark, const SpecDraft& draft) {
  const std::vector<std::int64_t> block = default_block(draft);
  const std::int64_t bytes = integer_of(rule).value_or(0);
  const std::int64_t threads = block.empty() ? 0 : block[0] * block[1] * block[2];
  if (draft.block.is_required || bytes == 0 || threads == 0 || bytes % threads != 0)
    return {"shared_bytes", rule_text(rule), remark};
  return {"shared_bytes", rule_text(fmt::format("max({}, {} * block_x * block_y * block_z)", bytes, bytes / threads)),
          remark + ", and a guess for larger blocks"};
}

Bindings sizes_and_defaults(const SpecDraft& draft) {
  Bindings scope = draft.defaults();
  constexpr std::int64_t usual_sm_count = 132;
  scope.push_back({"sm_count", {usual_sm_count}});
  for (const Size& size : draft.sizes) scope.push_back({size.name, {size.value}});
  return scope;
}

}  // namespace

std::string block_name(std::size_t axis) { return fmt::format("block_{}", "xyz"[axis]); }

std::optional<std::string> dividend_of(const std::string& rule, const std::string& divisor) {
  const std::string start = "ceil_div(";
  const std::string end = ", " + divisor + ")";
  if (!rule.starts_with(start) || !rule.ends_with(end)) return std::nullopt;
  std::string dividend = rule.substr(start.size(), rule.size() - start.size() - end.size());
  int depth = 0;
  for (const char c : dividend) {
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (depth < 0) return std::nullopt;
  }
  return dividend;
}

Line threads_or_grid_line(const std::vector<std::string>& grid) {
  std::vector<std::string> threads;
  for (const std::string& rule : grid) {
    const std::optional<std::string> total = dividend_of(rule, block_name(threads.size()));
    if (!total) return {"grid", shape_text(grid)};
    threads.push_back(*total);
  }
  return {"threads", shape_text(threads)};
}

std::vector<std::int64_t> default_block(const SpecDraft& draft) {
  constexpr std::int64_t most_threads = 1024;
  constexpr std::int64_t usual_side = 16;
  if (draft.block.extents.empty()) return {usual_side * usual_side, 1, 1};
  std::vector<std::int64_t> block(3, 1);
  std::int64_t threads = 1;
  for (std::size_t axis = 0; axis < draft.block.extents.size(); ++axis) {
    block.at(axis) = integer_of(draft.block.extents[axis], sizes_and_defaults(draft)).value_or(0);
    if (block[axis] < 1 || block[axis] > most_threads / threads) return {};
    threads *= block[axis];
  }
  return block;
}

Bindings default_scope(const SpecDraft& draft) {
  Bindings scope = sizes_and_defaults(draft);
  const std::vector<std::int64_t> block = default_block(draft);
  for (std::size_t axis = 0; axis < block.size(); ++axis) scope.push_back({block_name(axis), {block[axis]}});
  return scope;
}

std::vector<std::int64_t> default_grid(const LaunchSite& site, const SpecDraft& draft) {
  std::vector<std::int64_t> grid;
  for (const SiteRule& rule : site.grid) {
    const std::int64_t most = grid.empty() ? INT32_MAX : UINT16_MAX;
    grid.push_back(integer_of(rule, default_scope(draft)).value_or(0));
    if (grid.back() < 1 || grid.back() > most) return {};
  }
  return grid;
}

bool take_site_launch(const LaunchSite& site, const std::string& remark, const SourceHints& hints, SpecDraft& draft) {
  std::vector<std::string> grid;
  std::vector<std::string> conditions;
  for (std::size_t axis = 0; axis < std::max(site.grid.size(), site.block.size()); ++axis) {
    const SiteRule rule = grid_for_any_block(site, axis, hints, draft);
    if (!rule) return false;
    grid.push_back(*rule);
    const bool is_flat = axis >= site.block.size() || site.block[axis] == "1";
    if (axis > 0 && is_flat && !draft.block.is_required && !reads_block(*rule))
      conditions.push_back(block_name(axis) + " == 1");
  }
  Line& extent = draft.launch.emplace_back(threads_or_grid_line(grid));
  extent.remark = remark + (extent.key == "threads" ? "; the grid is rounded up to cover it" : "");
  if (!conditions.empty())
    draft.launch.push_back({"where", shape_text(conditions), "the grid does not follow this axis of the block"});

  Bindings known = sizes_and_defaults(draft);
  for (std::size_t axis = 0; axis < 3; ++axis) known.push_back({block_name(axis), {std::int64_t{32}}});
  if (integer_of(site.shared_bytes, known) > 0)
    draft.launch.push_back(site_shared_line(*site.shared_bytes, remark, draft));
  return true;
}

}  // namespace lt::draft
