#include <algorithm>

#include "drivers/system/text.hpp"
#include "tuner/program/capture/capture_draft.hpp"

namespace lt::plugin {
namespace {

using namespace draft;

bool has_free_axis(const LaunchRule& rule) { return std::ranges::count(rule.is_free, true) > 0; }

// Powers of two on the free axes, and the program's own.
std::string listed_blocks(const CaptureDraft& draft) {
  constexpr std::int64_t warp = 32;
  constexpr std::int64_t most_threads = 1024;
  std::vector<std::pair<std::vector<std::string>, std::int64_t>> blocks{{{}, 1}};  // with their threads
  for (std::size_t axis = 0; axis < draft.rule.block.size(); ++axis) {
    for (const auto& [start, threads] : std::exchange(blocks, {})) {
      const auto add = [&](const std::string& rule, std::int64_t extent) {
        blocks.emplace_back(start, threads * extent).first.push_back(rule);
      };
      if (!draft.rule.is_free.at(axis)) add(draft.rule.block[axis], draft.snapshot.launch.block[axis]);
      for (std::int64_t extent = 1; draft.rule.is_free.at(axis) && extent <= most_threads; extent *= 2)
        add(std::to_string(extent), extent);
    }
  }
  std::vector<std::string> shapes{shape_text(draft.rule.block)};
  for (const auto& [shape, threads] : blocks) {
    if (threads >= warp && threads <= most_threads && shape_text(shape) != shapes.front())
      shapes.push_back(shape_text(shape));
  }
  return "[" + join(shapes, ", ") + "]";
}

void add_block_lines(const CaptureDraft& draft, std::vector<Line>& lines) {
  const LaunchRule& rule = draft.rule;
  if (!has_free_axis(rule)) return lines.push_back({"block", shape_text(rule.block)});
  std::vector<std::string> conditions;
  for (std::size_t axis = 0; axis < rule.block.size(); ++axis) {
    // A grid that rounds down leaves the rest out, which the program's own block may be meant to.
    const std::string block = block_name(axis);
    if (rule.is_free.at(axis) && rule.grid[axis].ends_with(" // " + block)) {
      const std::string dividend = rule.grid[axis].substr(0, rule.grid[axis].rfind(" // "));
      conditions.push_back(fmt::format("{0} == {1} or ({2}) % {0} == 0", block, rule.block[axis], dividend));
    }
    if (rule.is_free.at(axis)) continue;
    if (axis == 0 || rule.block[axis] != "1") return lines.push_back({"block", listed_blocks(draft)});
    conditions.push_back(block_name(axis) + " == 1");
  }
  if (!conditions.empty()) lines.push_back({"where", shape_text(conditions)});
}

std::vector<std::string> in_whole_clusters(const CaptureDraft& draft) {
  std::vector<std::string> grid = draft.rule.grid;
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    const std::int64_t step = draft.snapshot.launch.cluster.value_or(Dim3())[axis];
    if (step > 1) grid[axis] = fmt::format("ceil_div({0}, {1}) * {1}", grid[axis], step);
  }
  return grid;
}

std::vector<Line> launch_lines(const CaptureDraft& draft) {
  constexpr std::int64_t usual_heap_bytes = 8 << 20;
  constexpr std::int64_t usual_stack_bytes = 1024;
  const Snapshot& snapshot = draft.snapshot;
  std::vector<Line> lines{extent_line(draft)};
  add_block_lines(draft, lines);
  if (draft.rule.shared_bytes != "0")
    lines.push_back({"shared_bytes", rule_text(draft.rule.shared_bytes), draft.rule.shared_finding});
  if (const auto& cluster = snapshot.launch.cluster) lines.push_back({"cluster", to_string(to_value(*cluster))});
  if (snapshot.launch.cooperative) lines.push_back({"cooperative", "true"});
  if (snapshot.heap_bytes > usual_heap_bytes) lines.push_back({"heap_bytes", std::to_string(snapshot.heap_bytes)});
  if (snapshot.stack_bytes > usual_stack_bytes) lines.push_back({"stack_bytes", std::to_string(snapshot.stack_bytes)});
  if (!draft.valid_if.empty()) {
    lines.push_back({"valid_if", "[" + join(draft.valid_if, ", ", in_quotes) + "]",
                     "nothing shows how the program launches at other sizes"});
  }
  return lines;
}

std::vector<Line> code_lines(const CaptureDraft& draft) {
  std::vector<Line> lines = draft.kernel;
  if (!draft.options.empty()) lines.push_back({"options", "[" + join(draft.options, ", ", in_quotes) + "]"});
  if (draft.compiler == CudaCompiler::nvcc)
    lines.push_back({"compiler", in_quotes("nvcc"), "it gives the program's own machine code"});
  if (draft.has_default_code)
    lines.push_back({"default_code", in_quotes(program_cubin_name), "the program's own machine code is the baseline"});
  return lines;
}

}  // namespace

Line extent_line(const CaptureDraft& draft) {
  Line line = threads_or_grid_line(draft.rule.grid);
  if (line.key == "grid" || !has_free_axis(draft.rule)) line = {"grid", shape_text(in_whole_clusters(draft))};
  line.remark = draft.rule.findings.empty() ? "as captured" : join(draft.rule.findings, "; ");
  return line;
}

std::string spec_text(const CaptureDraft& draft) {
  SpecDraft spec = draft.spec;
  spec.launch = launch_lines(draft);
  spec.block = {draft.rule.block, !has_free_axis(draft.rule), "as captured"};
  spec.sizes_remark = "the data fits only these";
  return fmt::format("{}\nformat = 1\n{}{}{}", comment(draft.heading), table("[kernel]", "", code_lines(draft)),
                     tuning_tables(spec), data_tables(draft).text);
}

}  // namespace lt::plugin
