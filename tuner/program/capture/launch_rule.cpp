#include <algorithm>
#include <bit>

#include "drivers/system/text.hpp"
#include "tuner/program/capture/replayer.hpp"
#include "tuner/ptx/analysis/analysis.hpp"

// Finds how the launch follows each axis of the block, and each parameter, by trying rules on the captured data. The
// launch site and the PTX say which rules to try first, since a rule with too many blocks often gives the right output.
namespace lt::plugin {
namespace {

using namespace draft;

// An axis of the block, or an integer parameter, with the values that it is tried at.
struct Knob {
  std::string name;
  std::int64_t value = 0;
  std::optional<std::int64_t> larger;
  std::optional<std::int64_t> smaller;
  std::optional<std::size_t> block_axis;
};

// One bit for each axis of the grid.
using Axes = unsigned;

struct Hypothesis {
  LaunchRule rule;
  Axes divided = 0;
};

std::string divided_by(const std::string& blocks, const Knob& knob) {
  if (const auto count = integer_of(blocks)) return fmt::format("ceil_div({}, {})", *count * knob.value, knob.name);
  const std::size_t start = blocks.rfind(' ') + 1;
  const std::string last = blocks.substr(start, blocks.size() - start - 1);
  const std::int64_t divisor = integer_of(last).value_or(0);
  if (const auto items = dividend_of(blocks, last); items && divisor > 0 && divisor % knob.value == 0) {
    const std::string factor = divisor == knob.value ? "" : fmt::format("{} * ", divisor / knob.value);
    return fmt::format("ceil_div({}, {}{})", *items, factor, knob.name);
  }
  const std::string factor = knob.value == 1 ? "" : fmt::format(" * {}", knob.value);
  return fmt::format("ceil_div({}{}, {})", knob.value == 1 ? blocks : in_brackets(blocks), factor, knob.name);
}

class RuleFinder {
 public:
  RuleFinder(CaptureDraft& draft, Replayer& replayer)
      : draft_(draft), rule_(draft.rule), captured_(draft.snapshot.launch), replayer_(replayer) {
    if (!replayer.code().block_use) return;
    const ptx::Module module = ptx::parse(replayer.code().output.ptx);
    if (const ptx::Function* kernel = module.find(replayer.code().symbol))
      position_ = ptx::position_use(ptx::KernelFlows(module, *kernel));
  }

  bool find() {
    const auto is_unchecked = [](const auto& check) { return check.second == OutputCheck::none; };
    if (std::ranges::any_of(draft_.checks, is_unchecked)) {
      for (Parameter& parameter : draft_.spec.parameters) parameter.values = {parameter.default_value};
      return false;
    }
    const bool has_site_shared = !rule_.shared_finding.empty();
    const bool keeps_size = captured_.shared_bytes == 0 || has_site_shared;
    if (!keeps_size) scale_shared_memory();
    try_fewer_blocks();
    follow_parameters();
    for (std::size_t axis = 0; axis < rule_.block.size(); ++axis) follow_block(axis);
    if (!keeps_size) settle_shared_memory();
    if (!has_free_grid_) return false;
    add_blocks_per_sm();
    return keeps_size && rule_.grid.size() == 1 && rule_.is_free[0];
  }

 private:
  Status probe(const LaunchRule& rule, const std::optional<Knob>& knob = {}, std::int64_t value = 0) {
    return replayer_.probe(draft_at(rule, knob, value)).status;
  }

  CaptureDraft draft_at(const LaunchRule& rule, const std::optional<Knob>& knob, std::int64_t value) const {
    CaptureDraft other = draft_;
    other.rule = rule;
    other.rule.is_free = {};
    if (knob && knob->block_axis) other.rule.block[*knob->block_axis] = std::to_string(value);
    for (Parameter& parameter : other.spec.parameters) {
      if (knob && parameter.name == knob->name) parameter.default_value = {value};
    }
    return other;
  }

  bool passes_with_grid(std::size_t axis, std::int64_t blocks) {
    LaunchRule other = rule_;
    other.grid[axis] = std::to_string(blocks);
    return probe(other) == Status::ok;
  }

  // Where half of the grid is enough, either any grid is, or the data cannot show that work is missing.
  void try_fewer_blocks() {
    const Dim3 cluster = captured_.cluster.value_or(Dim3());
    for (std::size_t axis = 0; axis < rule_.grid.size(); ++axis) {
      const std::int64_t half = (captured_.grid[axis] / cluster[axis] + 1) / 2 * cluster[axis];
      if (half < captured_.grid[axis] && !passes_with_grid(axis, half)) needed_ |= 1U << axis;
    }
    has_free_grid_ = position_ && position_->reads_grid_extent[0] && (needed_ & 1U) == 0 && !captured_.cluster &&
                     !captured_.cooperative && passes_with_grid(0, 2 * captured_.grid.x + 1);
  }

  // The first that serves both values, or else one of them.
  std::optional<Hypothesis> choose(const Knob& knob, std::vector<Hypothesis> hypotheses) {
    std::optional<Hypothesis> partly;
    for (const Hypothesis& hypothesis : hypotheses) {
      if (!knob.larger || probe(hypothesis.rule, knob, *knob.larger) != Status::ok) continue;
      const Status smaller = knob.smaller ? probe(hypothesis.rule, knob, *knob.smaller) : Status::skipped;
      if (smaller == Status::ok || smaller == Status::skipped) return hypothesis;
      if (!partly) partly = hypothesis;
    }
    if (partly || !knob.smaller) return partly;
    // For a smaller value, it is the rule that divides least which has the fewest blocks.
    std::ranges::stable_sort(hypotheses, {}, [](const Hypothesis& each) { return std::popcount(each.divided); });
    const auto passing = std::ranges::find_if(
        hypotheses, [&](const Hypothesis& each) { return probe(each.rule, knob, *knob.smaller) == Status::ok; });
    return passing != hypotheses.end() ? std::optional(*passing) : std::nullopt;
  }

  // The ways in which the grid may follow the knob, the likeliest first.
  std::vector<Axes> axes_to_divide(const Knob& knob) const {
    std::vector<Axes> choices;
    if (knob.block_axis && position_) {
      for (std::size_t axis = 0; axis < rule_.grid.size(); ++axis) {
        if (position_->scales_block_index.at(axis).at(*knob.block_axis)) choices.push_back(1U << axis);
      }
      if (choices.empty() || needed_ != 0) choices.push_back(0);
      return choices;
    }
    if (has_free_grid_) return {0};
    for (const Axes axes : {7U, 3U, 1U, 2U, 4U}) {
      if ((axes & needed_) == axes && (!knob.block_axis || std::has_single_bit(axes))) choices.push_back(axes);
    }
    if (knob.block_axis)
      std::ranges::stable_partition(choices, [&](Axes axes) { return axes == 1U << *knob.block_axis; });
    choices.push_back(0);
    if (captured_.grid.volume() == 1) choices.push_back(1U << knob.block_axis.value_or(0));
    return choices;
  }

  void add_hypotheses(const LaunchRule& rule, const Knob& knob, std::vector<Hypothesis>& hypotheses) const {
    LaunchRule fixed = rule;
    for (std::string& blocks : fixed.grid) {
      blocks = with_name_replaced(blocks, knob.name, std::to_string(knob.value));
      for (std::size_t axis = 0; axis < rule.block.size(); ++axis) {
        if (reads(rule.block[axis], knob.name))
          blocks = with_name_replaced(blocks, block_name(axis), std::to_string(captured_.block[axis]));
      }
    }
    if (fixed.grid != rule.grid) hypotheses.push_back({rule});
    const bool is_blind = needed_ == 0 && captured_.grid.volume() > 1 && !has_free_grid_;
    if (is_blind && !(knob.block_axis && position_)) {
      // Never fewer blocks and never fewer threads is right whichever of the two the kernel counts.
      std::string& blocks = hypotheses.emplace_back(fixed).rule.grid[knob.block_axis.value_or(0)];
      blocks = fmt::format("max({}, {})", blocks, divided_by(blocks, knob));
    }
    for (const Axes axes : axes_to_divide(knob)) {
      LaunchRule& other = hypotheses.emplace_back(fixed, axes).rule;
      for (std::size_t axis = 0; axis < other.grid.size(); ++axis) {
        if ((axes >> axis & 1U) != 0) other.grid[axis] = divided_by(other.grid[axis], knob);
      }
    }
  }

  bool adopt(const Knob& knob, const std::vector<Hypothesis>& hypotheses) {
    const std::optional<Hypothesis> chosen = choose(knob, hypotheses);
    if (chosen) rule_ = chosen->rule;
    rule_.findings.push_back(fmt::format(
        "{} {}",
        chosen ? "it gave the program's output with another" : "no rule gave the program's output with another",
        knob.name));
    return chosen.has_value();
  }

  static std::optional<Knob> knob_of(const Parameter& parameter) {
    const auto* own = parameter.default_value.get_if<std::int64_t>();
    if (own == nullptr || *own < 1) return std::nullopt;
    Knob knob{parameter.name, *own};
    for (const Value& value : parameter.values) {
      const auto* other = value.get_if<std::int64_t>();
      if (other != nullptr && *other > *own && !knob.larger) knob.larger = *other;
      if (other != nullptr && *other < *own && *other > 0) knob.smaller = *other;
    }
    return knob.larger || knob.smaller ? std::optional(knob) : std::nullopt;
  }

  void follow_parameters() {
    std::vector<Knob> knobs;
    for (const Parameter& parameter : draft_.spec.parameters) {
      if (const std::optional<Knob> knob = knob_of(parameter)) knobs.push_back(*knob);
    }
    for (const Knob& knob : knobs) {
      for (const auto& value : {knob.larger, knob.smaller}) {
        if (value) replayer_.compile_ahead(draft_at(rule_, knob, *value));
      }
    }
    for (const Knob& knob : knobs) {
      std::vector<Hypothesis> hypotheses;
      add_hypotheses(rule_, knob, hypotheses);
      LaunchRule tied = rule_;
      std::ranges::replace(tied.block, std::to_string(knob.value), knob.name);
      if (knob.value > 1 && tied.block != rule_.block) add_hypotheses(tied, knob, hypotheses);
      if (adopt(knob, hypotheses)) continue;
      Parameter& parameter = *std::ranges::find(draft_.spec.parameters, knob.name, &Parameter::name);
      parameter.values = {parameter.default_value};
      parameter.remark = "other values did not give the program's output";
    }
  }

  bool is_tied_to_a_parameter(std::size_t axis) const {
    return std::ranges::any_of(draft_.spec.parameters, [&](const Parameter& parameter) {
      return parameter.values.size() > 1 && reads(rule_.block[axis], parameter.name);
    });
  }

  // The kernel may take the block's extent as an argument.
  void add_block_arguments(const Knob& knob, std::vector<Hypothesis>& hypotheses) const {
    for (const Size& size : draft_.spec.sizes) {
      if (size.value != knob.value || knob.value == 1 || rule_.block_arguments.contains(size.source_name)) continue;
      LaunchRule tied = rule_;
      tied.block_arguments[size.source_name] = knob.name;
      tied.shared_bytes = with_name_replaced(tied.shared_bytes, size.name, knob.name);
      for (std::string& blocks : tied.grid) blocks = with_name_replaced(blocks, size.name, knob.name);
      for (std::string& extent : tied.block) extent = with_name_replaced(extent, size.name, std::to_string(size.value));
      // In the PTX, that argument stands where blockDim would.
      add_hypotheses(tied, {knob.name, knob.value}, hypotheses);
    }
  }

  void follow_block(std::size_t axis) {
    constexpr std::int64_t warp = 32;
    const Code& code = replayer_.code();
    if (code.resources.required_block || is_tied_to_a_parameter(axis)) return;
    Knob knob{block_name(axis), captured_.block[axis], 2 * captured_.block[axis], std::nullopt, axis};
    if (knob.value % 2 == 0 && captured_.block.volume() >= 2 * warp) knob.smaller = knob.value / 2;

    std::vector<Hypothesis> hypotheses;
    const bool may_adapt = position_ ? position_->reads_block_extent.at(axis) : axis == 0 || knob.value > 1;
    if (may_adapt) add_hypotheses(rule_, knob, hypotheses);
    if (may_adapt && position_ && !code.block_use->why_it_matters) {
      rule_ = hypotheses.front().rule;
      rule_.is_free.at(axis) = true;
      rule_.findings.push_back(fmt::format("the PTX proves that {} does not matter", knob.name));
      return;
    }
    add_block_arguments(knob, hypotheses);
    if (!hypotheses.empty()) {
      const bool is_free = adopt(knob, hypotheses);
      rule_.is_free.at(axis) = is_free;
    } else if (knob.value > 1) {
      rule_.findings.push_back(fmt::format("the kernel never reads blockDim.{}", "xyz"[axis]));
    }
  }

  std::string shared_for_each_thread() const {
    const std::int64_t threads = captured_.block.volume();
    const std::string all = "block_x * block_y * block_z";
    return captured_.shared_bytes % threads == 0
               ? fmt::format("{} * {}", captured_.shared_bytes / threads, all)
               : fmt::format("ceil_div({} * {}, {})", captured_.shared_bytes, all, threads);
  }

  void scale_shared_memory() {
    rule_.shared_bytes = fmt::format("max({}, {})", captured_.shared_bytes, shared_for_each_thread());
    rule_.shared_finding = "never less than was captured, in all or for each thread";
  }

  // A small overrun of shared memory may go unnoticed, and a small excess costs nothing.
  void settle_shared_memory() {
    constexpr std::int64_t least_bytes = 4096;
    const auto* free = std::ranges::find(rule_.is_free, true);
    const auto axis = static_cast<std::size_t>(free - rule_.is_free.data());
    const auto passes = [&](const std::string& bytes, std::int64_t extent, const std::string& finding) {
      LaunchRule other = rule_;
      std::tie(other.shared_bytes, other.shared_finding) = std::tie(bytes, finding);
      if (probe(other, Knob{.block_axis = axis}, extent) != Status::ok) return false;
      rule_ = other;
      return true;
    };
    if (free == rule_.is_free.end() || captured_.shared_bytes < least_bytes) return;
    if (!passes(std::to_string(captured_.shared_bytes), 2 * captured_.block[axis], "twice the threads needed no more"))
      passes(shared_for_each_thread(), captured_.block[axis] / 2, "half the threads needed half as much");
  }

  void add_blocks_per_sm() {
    Parameter parameter{.name = draft_.spec.free_name("blocks_per_sm"),
                        .default_value = {std::int64_t{0}},
                        .remark = "0 is the program's own grid"};
    for (const std::int64_t blocks : {0, 1, 2, 4, 8, 16, 32}) parameter.values.emplace_back().data = blocks;
    rule_.grid[0] = fmt::format("{0} * sm_count if {0} > 0 else {1}", parameter.name, rule_.grid[0]);
    rule_.findings.emplace_back("the kernel strides over its grid, and gave that output with other grids");
    draft_.spec.parameters.push_back(std::move(parameter));
  }

  CaptureDraft& draft_;
  LaunchRule& rule_;
  const Launch& captured_;
  Replayer& replayer_;
  std::optional<ptx::PositionUse> position_;  // where there is PTX
  Axes needed_ = 0;                           // on these, half of the grid gives another output
  bool has_free_grid_ = false;
};

}  // namespace

bool find_launch_rule(CaptureDraft& draft, Replayer& replayer) { return RuleFinder(draft, replayer).find(); }

}  // namespace lt::plugin
