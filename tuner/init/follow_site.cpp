#include <algorithm>
#include <array>
#include <cmath>

#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"
#include "tuner/model/spec/scalar.hpp"

// Takes the sizes, the counts and the launch from the source's own launch. What is still guessed must fit with those.
namespace lt::draft {
namespace {

constexpr std::int64_t least_guess = 16;

bool any_reads(const std::vector<SiteRule>& rules, std::string_view name) {
  return std::ranges::any_of(rules, [&](const SiteRule& rule) { return reads(rule, name); });
}

bool is_one_number(const Type& type) {
  return type.number && !type.is_pointer && type.bytes == bytes_of(type.number->scalar);
}

bool can_hold(const Type& type, std::int64_t value) {
  return value >= 0 && (type.bytes >= sizeof value || value < std::int64_t{1} << (8 * type.bytes - 1));
}

class SiteFollower {
 public:
  // With `takes_counts`, the buffers are as large as the source allocates them, and so every size can be the source's.
  SiteFollower(const KernelDeclaration& kernel, const SourceHints& hints, const LaunchSite& site, SpecDraft draft,
               bool takes_counts)
      : kernel_(kernel), hints_(hints), site_(site), draft_(std::move(draft)), takes_counts_(takes_counts) {
    source_remark_ = "as " + place_text(site.location) + " launches it";
    for (std::size_t index = 0; takes_counts && index < site.arguments.size(); ++index) {
      if (draft_.arguments[index].type.is_pointer) counts_.push_back(site.arguments[index].count);
    }
  }

  std::optional<SpecDraft> follow() {
    if (takes_counts_ && !knows_all_buffers()) return std::nullopt;
    take_block();
    add_sizes();
    if (!(takes_counts_ ? counts_cover_sizes() : grid_covers_sizes())) return std::nullopt;
    if (!take_site_launch(site_, source_remark_, hints_, draft_)) return std::nullopt;
    while (!fits()) {
      if (!halve_guesses()) return std::nullopt;
    }
    if (!takes_counts_) cover_threads();
    for (std::size_t index = 0; index < site_.arguments.size(); ++index) take_argument(index);
    return draft_;
  }

 private:
  std::optional<std::int64_t> given_size(std::string_view source_name) const {
    const auto argument = std::ranges::find(draft_.arguments, source_name, &Variable::name);
    if (argument == draft_.arguments.end()) return std::nullopt;
    const SiteRule& rule = site_.arguments.at(static_cast<std::size_t>(argument - draft_.arguments.begin())).value;
    const std::optional<std::int64_t> value = integer_of(rule, draft_.defaults());
    return value > 0 ? value : std::nullopt;
  }

  bool knows_all_buffers() const {
    return !counts_.empty() && std::ranges::count(counts_, SiteRule()) == 0 &&
           std::ranges::all_of(draft_.arguments, [](const Variable& argument) { return argument.fields.empty(); });
  }

  // A block that an argument gives, which `guess_parameters` could not place.
  void take_block() {
    if (site_.block == std::vector<SiteRule>{"block_x"}) {
      const auto argument =
          std::ranges::find_if(draft_.arguments, [](const Variable& one) { return is_block_size(one.name); });
      const auto threads = argument == draft_.arguments.end() ? std::nullopt : given_size(argument->name);
      if (threads && !draft_.block.is_required) draft_.block = {{std::to_string(*threads)}, false, source_remark_};
      return;
    }
    const auto is_constant = [&](const SiteRule& extent) { return integer_of(extent, draft_.defaults()).has_value(); };
    if (std::ranges::count(site_.block, SiteRule()) > 0 || std::ranges::all_of(site_.block, is_constant) ||
        any_reads(site_.block, "block_x"))
      return;
    const bool grid_follows = hints_.uses("blockDim") && any_reads(site_.grid, "block_x");
    draft_.block = {{}, !grid_follows, source_remark_};
    for (const SiteRule& extent : site_.block) draft_.block.extents.push_back(*extent);
  }

  void add_sizes() {
    std::vector<SiteRule> rules = counts_;
    for (const auto& more : {site_.grid, site_.block, {site_.shared_bytes}})
      std::ranges::copy(more, std::back_inserter(rules));
    for (const std::string& name : site_.host_variables) {
      if (any_reads(rules, name) && sounds_like_a_size(name) && draft_.free_name(name) == name)
        draft_.sizes.push_back({name});
    }
    std::vector<Size> small;
    for (const Variable& argument : draft_.arguments) {
      const Size size{draft_.free_name(argument.name), argument.name, least_guess};
      if (!is_integer(argument.type) || !is_one_number(argument.type) || !any_reads(rules, size.name)) continue;
      const bool is_extent =
          any_reads(site_.grid, size.name) && given_size(argument.name).value_or(least_guess) >= least_guess;
      (is_extent ? draft_.sizes : small).push_back(size);
    }
    guess_sizes(kernel_, hints_, draft_);
    // A guessed count multiplies the sizes only where there is one for each axis of the data.
    const bool takes_values = takes_counts_ || (std::ssize(draft_.sizes) == draft_.rank &&
                                                std::ranges::all_of(draft_.sizes, [&](const Size& size) {
                                                  return given_size(size.source_name) >= least_guess;
                                                }));
    for (Size& size : draft_.sizes) {
      if (takes_values || is_set_by_a_parameter(size)) take_value(size);
    }
    for (Size& size : small) {
      if (std::ranges::count(draft_.sizes, size.name, &Size::name) == 0) take_value(draft_.sizes.emplace_back(size));
    }
  }

  const SiteRule& rule_for(const Size& size) const {
    static const SiteRule none;
    const auto argument = std::ranges::find(draft_.arguments, size.source_name, &Variable::name);
    return argument == draft_.arguments.end()
               ? none
               : site_.arguments.at(static_cast<std::size_t>(argument - draft_.arguments.begin())).value;
  }

  bool is_derived(const Size& size) const { return rule_for(size) && !names_in(*rule_for(size)).empty(); }
  bool is_set_by_a_parameter(const Size& size) const { return is_derived(size) && given_size(size.source_name); }

  void take_value(Size& size) const {
    const std::optional<std::int64_t> value = given_size(size.source_name);
    size.value = value.value_or(size.value);
    if (value) size.remark = source_remark_;
  }

  // A guessed size that no count follows might lead the kernel out of its buffers.
  bool counts_cover_sizes() const {
    return std::ranges::all_of(draft_.sizes, [&](const Size& size) {
      const bool is_idle =
          size.source_name.empty() && !any_reads(site_.grid, size.name) && !any_reads(site_.block, size.name);
      return is_idle || !size.is_guess() || is_derived(size) || any_reads(counts_, size.name);
    });
  }

  // A grid that was worked out for one size is wrong for a guessed one, unless the kernel strides over it.
  bool grid_covers_sizes() const {
    const auto is_read = [&](const Size& size) {
      return any_reads(site_.grid, size.name) || any_reads(site_.block, size.name);
    };
    return kernel_.reads_grid_size || !hints_.uses("blockIdx") || std::ranges::any_of(draft_.sizes, is_read) ||
           std::ranges::all_of(draft_.sizes, [](const Size& size) { return size.source_name.empty(); });
  }

  double threads() const {
    double total = 1;
    for (const std::vector<std::int64_t>& shape : {default_grid(site_, draft_), default_block(draft_)}) {
      for (const std::int64_t extent : shape) total *= static_cast<double>(extent);
    }
    return total;
  }

  bool fits() const {
    constexpr double most_guessed_threads = 0x1p26;
    constexpr std::int64_t most_guessed_count = std::int64_t{1} << 27;
    constexpr std::int64_t most_plain_shared_bytes = 48 << 10;
    constexpr std::int64_t most_shared_bytes = 227 << 10;
    const Bindings scope = default_scope(draft_);
    const auto follows_a_guess = [&](const std::vector<SiteRule>& rules) {
      return std::ranges::any_of(draft_.sizes,
                                 [&](const Size& size) { return size.is_guess() && any_reads(rules, size.name); });
    };
    const auto count_fits = [&](const SiteRule& rule) {
      const std::optional<std::int64_t> count = integer_of(rule, scope);
      return count > 0 && (!follows_a_guess({rule}) || count <= most_guessed_count);
    };
    const std::int64_t shared_bytes = integer_of(site_.shared_bytes, scope).value_or(0);
    return !default_block(draft_).empty() && !default_grid(site_, draft_).empty() &&
           (!follows_a_guess(site_.grid) || threads() <= most_guessed_threads) &&
           shared_bytes <= (follows_a_guess({site_.shared_bytes}) ? most_plain_shared_bytes : most_shared_bytes) &&
           std::ranges::all_of(counts_, count_fits);
  }

  bool halve_guesses() {
    std::int64_t largest = 0;
    for (const Size& size : draft_.sizes) largest = std::max(largest, size.is_guess() ? size.value : 0);
    for (Size& size : draft_.sizes) size.value /= size.is_guess() && size.value == largest ? 2 : 1;
    return largest >= 2 * least_guess;
  }

  // Where a size counts blocks or warps, each thread may still have an element of its own.
  void cover_threads() {
    // A count such as `3 * n` has three elements for each item.
    const std::int64_t width = integer_of(draft_.count.substr(0, draft_.count.find(" * "))).value_or(1);
    const std::int64_t items = integer_of(draft_.count, default_scope(draft_)).value_or(0) / width;
    if (items < 1 || kernel_.reads_grid_size || threads() < 2.0 * static_cast<double>(items)) return;
    draft_.count =
        fmt::format("{:.0f} * {}", std::ceil(threads() / static_cast<double>(items)), in_brackets(draft_.count));
  }

  // Outputs are compared between blocks, so a count must not change with the block, and must serve the smallest.
  std::string fixed_count(const std::string& rule) const {
    const std::vector<std::int64_t> block = default_block(draft_);
    std::array<std::string, 2> counts{rule, rule};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::string name = fmt::format("block_{}", "xyz"[axis]);
      counts[0] = with_name_replaced(counts[0], name, std::to_string(block.at(axis)));
      counts[1] = with_name_replaced(counts[1], name, axis == 0 ? "8" : "1");
    }
    const Bindings scope = default_scope(draft_);
    return integer_of(counts[1], scope) > integer_of(counts[0], scope) ? counts[1] : counts[0];
  }

  bool takes_integer(const Variable& argument, const std::string& rule) const {
    const Bindings scope = default_scope(draft_);
    const std::optional<std::int64_t> value = integer_of(rule, scope);
    if (!value || !can_hold(argument.type, *value) || is_block_size(argument.name)) return false;
    const bool is_size = std::ranges::count(draft_.sizes, argument.name, &Size::source_name) > 0;
    if (names_in(rule).empty()) return takes_counts_ && !is_size;
    const bool reads_guesses =
        std::ranges::any_of(draft_.sizes, [&](const Size& size) { return size.is_guess() && reads(rule, size.name); });
    return takes_counts_ || !reads_guesses || (is_size && value <= integer_of(draft_.count, scope));
  }

  void take_argument(std::size_t index) {
    const Variable& argument = draft_.arguments[index];
    const auto& [value, count] = site_.arguments[index];
    if (takes_counts_ && count)
      draft_.site_lines[argument.name] = {"count", rule_text(fixed_count(*count)), "as the source allocates it"};
    if (!value || !is_one_number(argument.type)) return;
    if (is_float(argument.type.number->scalar) && argument.type.bytes >= sizeof(float) && names_in(*value).empty()) {
      draft_.site_lines[argument.name] = {"value", *value, source_remark_};
    } else if (is_integer(argument.type) && takes_integer(argument, *value)) {
      draft_.site_lines[argument.name] = {"value", rule_text(*value), source_remark_};
      fix_parameter(*value);
    }
  }

  // A parameter that the kernel is also given as an argument is a size of the problem, such as a head's width.
  void fix_parameter(const std::string& name) {
    const auto parameter = std::ranges::find(draft_.parameters, name, &Parameter::name);
    if (parameter != draft_.parameters.end()) parameter->values = {parameter->default_value};
  }

  const KernelDeclaration& kernel_;
  const SourceHints& hints_;
  const LaunchSite& site_;
  SpecDraft draft_;
  bool takes_counts_;
  std::vector<SiteRule> counts_;
  std::string source_remark_;
};

SiteOptions site_options(const KernelDeclaration& kernel, const SpecDraft& draft) {
  SiteOptions options{.spellings = draft.spellings()};
  for (std::size_t index = 0; index < draft.arguments.size(); ++index) {
    const Variable& argument = draft.arguments[index];
    options.types.push_back(argument.type);
    options.spellings[kernel.parameters[index].name] =
        is_block_size(argument.name) ? "block_x" : draft.free_name(argument.name);
  }
  return options;
}

}  // namespace

bool follow_site(const KernelDeclaration& kernel, const SourceHints& hints, SpecDraft& draft) {
  if (!draft.site || draft.arguments.size() != kernel.parameters.size()) return false;
  const LaunchSite site = hints.launch_sites(site_options(kernel, draft)).at(*draft.site);
  for (const bool takes_counts : {true, false}) {
    std::optional<SpecDraft> followed = SiteFollower(kernel, hints, site, draft, takes_counts).follow();
    if (!followed) continue;
    draft = *std::move(followed);
    return true;
  }
  return false;
}

}  // namespace lt::draft
