// The launch. KTT reads LocalSize and GlobalSize; Kernel Tuner ignores both for block_size_x/y/z, ProblemSize and
// GridDiv. The schema requires the first two, so in Kernel Tuner's files they are often filler.
#include <algorithm>
#include <array>

#include "tuner/formats/interchange/t1_reader.hpp"
#include "tuner/model/space/space.hpp"
#include "tuner/model/spec/launch_rules.hpp"

namespace lt::t1 {
namespace {

constexpr auto axes = std::to_array<std::string_view>({"X", "Y", "Z"});
constexpr std::string_view lower_axes = "xyz";

bool is_one(const Expression& extent) { return extent.text() == "1"; }

ShapeRule without_last_ones(ShapeRule shape) {
  while (shape.size() > 1 && is_one(shape.back())) shape.pop_back();
  return shape;
}

// The default, then other valid configs, each with the sizes.
std::vector<Bindings> sample_configs(const T1Reader& reader) {
  constexpr int draws = 2000;
  std::vector<Bindings> samples;
  std::mt19937_64 random(reader.parameters.size());
  for (int draw = 0; draw < draws && reader.default_config.size() == reader.parameters.size(); ++draw) {
    Bindings scope = reader.sizes;
    for (const auto& [given_name, name, values] : reader.parameters) {
      scope.push_back(
          {name, draw == 0 ? *find(reader.default_config, name) : values[random_below(values.size(), random)]});
    }
    try {
      const auto holds = [&](const Expression& condition) { return condition.holds(scope); };
      if (std::ranges::all_of(reader.conditions, holds)) samples.push_back(std::move(scope));
    } catch (const Error&) {
      continue;  // a later condition may be the one that guards it
    }
  }
  return samples;
}

class LaunchReader {
 public:
  explicit LaunchReader(T1Reader& reader) : reader_(reader), kernel_(reader.kernel), samples_(sample_configs(reader)) {
    for (std::size_t axis = 0; axis < axes.size(); ++axis) block_.push_back(block_extent(axis));
  }

  ShapeRule block() const { return without_last_ones(block_); }

  LaunchRules grid() {
    const Document* global = kernel_.find("GlobalSize");
    if (reader_.problem_size.empty()) {
      if (global == nullptr) refuse(kernel_.location(), "neither GlobalSize nor ProblemSize gives the grid; add one");
      warn_of_global_size_alone(*global);
      return by_global_size(*global);
    }
    LaunchRules rules = by_problem_size();
    if (global != nullptr) compare(*global, rules);
    return rules;
  }

 private:
  const Document* divisors(std::size_t axis) const {
    const Document* part = kernel_.find(fmt::format("GridDiv{}", axes[axis]));
    return part != nullptr && !part->items().empty() ? part : nullptr;
  }

  bool has_divisors() const { return divisors(0) != nullptr || divisors(1) != nullptr || divisors(2) != nullptr; }

  std::string at(const Bindings& sample) const {
    if (&sample == samples_.data()) return "the default";
    return to_string(Bindings(sample.begin() + std::ssize(reader_.sizes), sample.end()));
  }

  Expression block_extent(std::size_t axis) {
    const std::string name = fmt::format("block_size_{}", lower_axes[axis]);
    const bool is_tuned = find_parameter(reader_, name) != nullptr;
    const Document* local = kernel_.find("LocalSize");
    const Document* given = local != nullptr ? local->find(axes[axis]) : nullptr;
    const Document& origin = given != nullptr ? *given : local != nullptr ? *local : kernel_;
    Expression usual(is_tuned ? name : axis == 0 ? "256" : "1", origin.location());
    if (local == nullptr) {
      if (axis == 0 && !is_tuned) reader_.warn(origin, "there is no LocalSize and no block_size_x; took 256 threads");
      return usual;
    }

    Expression stated = given != nullptr ? translate_whole(reader_, *given) : Expression("1", origin.location());
    for (const std::string& read : stated.names()) {
      if (std::ranges::count(reader_.parameters, read, &Parameter::name) > 0 || find(reader_.sizes, read) != nullptr)
        continue;
      reader_.warn(origin, "LocalSize.{} reads '{}', which is no parameter; took {}, as Kernel Tuner does", axes[axis],
                   read, usual.text());
      return usual;
    }
    const auto differs = [&](const Bindings& sample) { return stated.integer(sample) != usual.integer(sample); };
    if (!is_tuned || std::ranges::none_of(samples_, differs)) return stated;
    const bool is_for_ktt = reader_.problem_size.empty();
    reader_.warn(origin, "LocalSize.{} is {}, but Kernel Tuner launches the parameter {}; took {}", axes[axis],
                 stated.text(), name, is_for_ktt ? "LocalSize, since there is no ProblemSize" : name);
    return is_for_ktt ? stated : usual;
  }

  LaunchRules by_problem_size() const {
    LaunchRules rules{.extent = reader_.problem_size, .counts_threads = !has_divisors()};
    for (std::size_t axis = 0; has_divisors() && axis < rules.extent.size(); ++axis) {
      std::vector<Expression> factors;
      for (const Document& item : divisors(axis) != nullptr ? divisors(axis)->items() : std::span<const Document>())
        factors.push_back(translate_whole(reader_, item));
      const Expression divisor = factors.empty() ? block_[axis] : combined(factors, '*');
      Expression& extent = rules.extent[axis];
      if (is_one(extent) || is_one(divisor)) continue;
      extent = Expression(fmt::format("ceil_div({}, {})", extent.text(), divisor.text()), divisor.location());
    }
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const bool has_extent = axis < reader_.problem_size.size() && !is_one(reader_.problem_size[axis]);
      if (has_extent || divisors(axis) == nullptr) continue;
      reader_.warn(*divisors(axis),
                   "GridDiv{} has no extent of ProblemSize to divide; took one block, as Kernel Tuner does",
                   axes[axis]);
    }
    rules.extent = without_last_ones(rules.extent);
    return rules;
  }

  bool global_size_counts_threads() const {
    const std::string type = word_at(kernel_, "GlobalSizeType");
    if (!type.empty() && type != "opencl" && type != "cuda" && type != "vulkan") {
      kernel_.at("GlobalSizeType").wrong_type(R"("CUDA" (blocks), "OpenCL" (threads) or "Vulkan")");
    }
    return (type.empty() ? word_at(kernel_, "Language") : type) == "opencl";
  }

  LaunchRules by_global_size(const Document& global) const {
    LaunchRules rules{.counts_threads = global_size_counts_threads()};
    for (const std::string_view axis : axes) {
      const Document* given = axis == "X" ? &global.at(axis) : global.find(axis);
      rules.extent.push_back(given != nullptr ? translate_whole(reader_, *given) : Expression("1", global.location()));
    }
    rules.extent = without_last_ones(rules.extent);
    return rules;
  }

  void warn_of_global_size_alone(const Document& global) {
    if (has_divisors()) reader_.warn(global, "there is a GridDiv but no ProblemSize to divide; took GlobalSize");
    if (kernel_.find("GlobalSizeType") != nullptr) return;
    reader_.warn(global, "no GlobalSizeType says what GlobalSize counts; took {}, as KTT does for this Language",
                 global_size_counts_threads() ? "threads" : "blocks");
  }

  void compare(const Document& global, const LaunchRules& taken) {
    const std::string_view other = has_divisors() ? "ProblemSize with GridDiv" : "ProblemSize";
    const auto grid_at = [&](const LaunchRules& rules, const Bindings& sample) {
      return launch_of({.spec = {.launch = rules}}, {.parameters = sample, .block = evaluate(block_, sample)}).grid;
    };
    std::vector<Dim3> grids;
    grids.reserve(samples_.size());
    for (const Bindings& sample : samples_) grids.push_back(grid_at(taken, sample));
    try {
      const LaunchRules rules = by_global_size(global);
      for (std::size_t index = 0; index < samples_.size(); ++index) {
        const Dim3 grid = grid_at(rules, samples_[index]);
        if (grid == grids[index]) continue;
        return reader_.warn(global, "GlobalSize gives a grid of {0} blocks at {1}, but {2} gives {3}; took {2}",
                            to_string(grid), at(samples_[index]), other, to_string(grids[index]));
      }
    } catch (const Error& error) {
      reader_.warn(global, "GlobalSize gives no grid ({}); took {}", error.what(), other);
    }
  }

  T1Reader& reader_;
  const Document& kernel_;
  std::vector<Bindings> samples_;
  ShapeRule block_;
};

}  // namespace

// It becomes the spec's sizes only where a buffer follows it. Otherwise a change of size would move the grid alone.
void read_problem_size(T1Reader& reader) {
  const auto follows = [](const Document& argument) {
    const Document* size = argument.find("Size");
    return size != nullptr && size->is_text() && size->text().find("ProblemSize") != std::string::npos;
  };
  const bool is_a_size = std::ranges::any_of(items_at(reader.kernel, "Arguments"), follows);
  const std::span<const Document> given = items_at(reader.kernel, "ProblemSize");
  if (given.size() > axes.size()) reader.kernel.at("ProblemSize").wrong_type("one to three extents");

  std::vector<Expression> extents;
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    Expression& extent = extents.emplace_back(translate_whole(reader, given[axis]));
    const std::string name = fmt::format("problem_size_{}", lower_axes[axis]);
    if (!is_a_size || is_one(extent) || !extent.names().empty() || find_parameter(reader, name) != nullptr) continue;
    reader.sizes.push_back({name, {extent.integer({})}});
    extent = Expression(name, extent.location());
  }
  reader.problem_size = std::move(extents);
}

void translate_launch(T1Reader& reader, Document& launch) {
  LaunchReader launch_reader(reader);
  const LaunchRules rules = launch_reader.grid();
  launch.set(rules.counts_threads ? "threads" : "grid", to_document(rules.extent));
  launch.set("block", to_document(launch_reader.block()));

  std::vector<Expression> shared = local_bytes(reader);
  if (const Document* bytes = reader.kernel.find("SharedMemory")) shared.push_back(translate_whole(reader, *bytes));
  std::erase_if(shared, [](const Expression& bytes) { return bytes.text() == "0"; });
  if (!shared.empty()) launch.set("shared_bytes", to_document(combined(shared, '+')));
  if (!reader.conditions.empty()) launch.set("where", to_document(reader.conditions));
}

}  // namespace lt::t1
