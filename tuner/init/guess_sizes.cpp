#include <algorithm>
#include <set>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"

// Every size of a problem gets the same value, so that it does no harm to take one for another.
namespace lt::draft {
namespace {

using cxx::among;
using cxx::Tokens;

constexpr std::string_view axis_words =
    "width height depth rows cols columns nrows ncols nx ny nz w h batch batches channels dimx dimy dimz";
constexpr std::string_view length_words =
    "n m k count size len length num numel elements elems items total dim dims bins nbins";
constexpr std::string_view window_words = "radius ksize kernel filter mask window halo";
constexpr std::string_view repeat_words = "iterations iters iter niter steps nsteps repeats reps rounds";

bool has_word(std::string_view name, std::string_view words) {
  std::string spaced = plain_name(name);
  std::ranges::replace(spaced, '_', ' ');
  return std::ranges::any_of(cxx::split_words(spaced), [&](std::string_view word) { return among(word, words); });
}

bool is_pitch(std::string_view name) { return has_word(name, "pitch ld lda ldb ldc ldx ldy"); }

// The count of a loop that each thread runs from start to end.
bool counts_a_loop(const std::string& name, const SourceHints& hints) { return hints.has("= # ; _ <|<= " + name); }

bool is_size(const std::string& name, const SourceHints& hints) {
  if (has_word(name, window_words) || has_word(name, repeat_words) || is_pitch(name) || is_block_size(name))
    return false;
  if (has_word(name, axis_words) || has_word(name, length_words)) return true;
  if (name.size() == 1 && name != plain_name(name)) return true;
  return (counts_a_loop(name, hints) ? hints.has("* " + name + " +|;") : hints.has("<|>= " + name)) &&
         !has_word(name, "threshold limit max min");
}

void flatten(const std::vector<Variable>& variables, std::vector<const Variable*>& all) {
  for (const Variable& variable : variables) {
    all.push_back(&variable);
    flatten(variable.fields, all);
  }
}

// Constants such as `#define N 1024`, which the buffers must be large enough for.
Bindings fixed_sizes(const SourceHints& hints, const SpecDraft& draft) {
  constexpr std::int64_t least_size = 16;
  Bindings fixed;
  for (const std::string_view name : hints.names()) {
    if (!among(plain_name(name), axis_words) &&
        !among(plain_name(name), "n m k size length count dim array_size num_elements"))
      continue;
    const auto value = integer_of(hints.rule_of(name, draft.spellings()), draft.defaults());
    if (value >= least_size) fixed.push_back({std::string(name), {*value}});
  }
  return fixed;
}

// An index such as `(z * height + y) * width + x` multiplies by all extents but one.
int rank_of_indices(const SourceHints& hints, const std::set<std::string, std::less<>>& extents) {
  std::size_t most = 1;
  for (const Tokens statement : hints.find("[|=|+=|return")) {
    std::set<std::string_view> factors;
    const Tokens rest = statement[0] == "[" ? statement.inside(0) : statement.slice(1, statement.find("; , ) ]"));
    for (std::size_t i = 0; i < rest.size(); i = rest[i] == "[" ? rest.after(i) : i + 1) {
      const bool multiplies = rest[i - 1] == "*" || (rest[i + 1] == "*" && rest[i + 2] != "sizeof");
      if (multiplies && extents.contains(rest[i].text)) factors.insert(rest[i].text);
    }
    const bool is_the_whole = statement[0] == "=" && rest.size() + 1 == 2 * factors.size();  // as `rows * columns` is
    most = std::max(most, factors.size() + (is_the_whole ? 0 : 1));
  }
  return static_cast<int>(most);
}

int rank_of(const KernelDeclaration& kernel, const SourceHints& hints, const SpecDraft& draft, const Bindings& fixed,
            const std::vector<const Variable*>& variables) {
  std::set<std::string, std::less<>> extents;
  for (const Size& size : draft.sizes) extents.insert(size.source_name);
  const auto axes = std::ranges::count_if(extents, [](const std::string& name) { return has_word(name, axis_words); });
  for (const Binding& size : fixed) extents.insert(size.name);
  for (const Variable* variable : variables) {
    if (is_pitch(variable->name)) extents.insert(variable->name);
  }

  const int named =
      std::ranges::count_if(extents, [](const std::string& name) { return among(plain_name(name), "m n k"); }) == 3 ? 2
                                                                                                                    : 1;
  return std::max({kernel.dimensions, std::min(static_cast<int>(axes), 4), rank_of_indices(hints, extents), named});
}

// Enough to fill a GPU, and little enough for a launch to take milliseconds.
std::int64_t side_of(const SourceHints& hints, const SpecDraft& draft, const std::vector<const Variable*>& variables) {
  std::size_t widest_bytes = 0;
  for (const Variable* variable : variables) widest_bytes = std::max(widest_bytes, variable->type.element_bytes);
  int data_bits = 24;
  while (data_bits > 10 && widest_bytes << data_bits > std::size_t{1} << 28) --data_bits;
  const bool loops = std::ranges::any_of(draft.sizes, [&](const Size& size) {
    return (!size.source_name.empty() || !draft.site) && counts_a_loop(size.source_name, hints);
  });
  int bits = std::min(data_bits / draft.rank, loops ? 30 / (draft.rank + 1) : data_bits);
  if (!hints.uses("blockIdx") && !hints.uses("this_grid")) bits = std::min(bits, draft.rank == 1 ? 8 : 4);
  if (takes_a_block_an_item(hints)) bits = std::min(bits, 16);
  return std::int64_t{1} << std::max(bits, 4);
}

// Where neighbours are read, as in `in[i + 1]` or `row * (width + halo)`, the data may go on past its sizes.
bool has_margin(const SourceHints& hints, const SpecDraft& draft, const std::vector<const Variable*>& variables) {
  return hints.has("_ + # ]") ||
         std::ranges::any_of(variables,
                             [](const Variable* variable) {
                               return is_integer(variable->type) && has_word(variable->name, window_words);
                             }) ||
         std::ranges::any_of(draft.sizes,
                             [&](const Size& size) {
                               return hints.has("( " + size.source_name + " +") ||
                                      hints.has("+ # ) * " + size.source_name + " +");
                             }) ||
         std::ranges::any_of(hints.names(), [](std::string_view name) { return has_word(name, "radius halo"); });
}

// As in `rgb[3 * i + 2]`.
std::int64_t interleaving(const SourceHints& hints) {
  constexpr std::int64_t most_channels = 16;
  std::int64_t factor = 1;
  for (const Tokens index : hints.indices()) {
    for (std::size_t i = 0; i < index.size(); ++i) {
      const bool multiplies = index[i - 1] == "*" || index[i + 1] == "*";
      const bool is_constant = index[i].kind == cxx::Token::Kind::number || has_word(index[i].text, "channels");
      const auto value = multiplies && is_constant ? integer_of(hints.rule_of(index[i].text, {})) : std::nullopt;
      if (value <= most_channels) factor = std::max(factor, value.value_or(1));
    }
  }
  return factor;
}

// A buffer that is cast to vectors may be counted in those.
std::int64_t widening(const SourceHints& hints, const std::vector<const Variable*>& variables) {
  std::size_t factor = 1;
  for (const Tokens cast : hints.find("_ * >|)")) {
    const std::optional<NumberType> vector = parse_number_type(cast[0].text);
    for (const Variable* variable : variables) {
      if (!vector || vector->lanes == 1 || !variable->type.is_pointer || variable->type.element_bytes == 0) continue;
      factor = std::max(
          factor, bytes_of(vector->scalar) * static_cast<std::size_t>(vector->lanes) / variable->type.element_bytes);
    }
  }
  return static_cast<std::int64_t>(factor);
}

std::string count_rule(const SpecDraft& draft, bool margin, std::int64_t factor) {
  const bool is_alone = draft.rank == 1 && factor == 1;
  const auto padded = [&](const std::string& extent) {
    return !margin ? extent : is_alone ? extent + " + 32" : "(" + extent + " + 32)";
  };
  const std::string rule = factor == 1 ? "" : fmt::format("{} * ", factor);
  if (std::ssize(draft.sizes) == draft.rank) {
    return rule + join(draft.sizes, " * ", [&](const Size& size) { return padded(size.name); });
  }
  const std::string names = join(draft.sizes, ", ", &Size::name);
  return rule + padded(draft.sizes.size() == 1 ? names : "max(" + names + ")") +
         (draft.rank == 1 ? "" : fmt::format(" ** {}", draft.rank));
}

// Dynamic shared memory that a block fills in a loop is as long as that loop.
void shrink_staged_sizes(const SourceHints& hints, SpecDraft& draft) {
  constexpr std::int64_t most_staged = 4096;
  const bool fills_shared = hints.has("extern __shared__") && hints.has("+= blockDim_x )");
  for (Size& size : draft.sizes) {
    const bool counts_bins = has_word(size.source_name, "bins nbins");
    size.is_staged = counts_bins ||
                     (fills_shared && (draft.rank > 1 || hints.has("< " + size.source_name + " ; _ += blockDim_x )")));
    if (size.is_staged) size.value = std::min(size.value, counts_bins ? 256 : most_staged);
  }
}

}  // namespace

bool is_block_size(std::string_view name) { return among(plain_name(name), "block_size blocksize threads_per_block"); }

bool sounds_like_a_size(std::string_view name) {
  return (name.size() == 1 || has_word(name, axis_words) || has_word(name, length_words)) &&
         !has_word(name, "i j block blocks grid thread threads shared smem shmem bytes mem sm");
}

bool takes_a_block_an_item(const SourceHints& hints) {
  return hints.has("blockIdx_x") && !hints.has("blockIdx_x *") && !hints.has("* blockIdx_x") &&
         !hints.has("blockIdx_x ) *") && !hints.has("blockIdx_x ,|<<");
}

void guess_sizes(const KernelDeclaration& kernel, const SourceHints& hints, SpecDraft& draft) {
  std::vector<const Variable*> variables;
  flatten(draft.arguments, variables);
  flatten(draft.constants, variables);
  for (const Variable* variable : variables) {
    const Type& type = variable->type;
    const std::string name = last_part(variable->name);
    // A narrower integer could not hold a size worth tuning at.
    const bool can_be_size =
        is_integer(type) && !type.is_pointer && type.bytes >= 4 && type.bytes == bytes_of(type.number->scalar);
    if (!can_be_size || is_texture(*variable, hints) || !is_size(name, hints)) continue;
    if (!type.symbol.empty() && hints.is_initialised(name)) continue;
    if (std::ranges::count(draft.sizes, name, &Size::source_name) == 0)
      draft.sizes.push_back({draft.free_name(name), name});
  }

  const Bindings fixed = fixed_sizes(hints, draft);
  draft.rank = rank_of(kernel, hints, draft, fixed, variables);
  if (draft.sizes.empty()) draft.sizes.push_back({draft.free_name("n")});
  if (draft.sizes.size() == 1 && draft.rank == 2 && kernel.dimensions < 2 && hints.has("blockIdx_x")) {
    if (has_word(draft.sizes.front().source_name, "width cols columns ncols"))
      draft.sizes.push_back({draft.free_name("rows")});
  }

  std::int64_t side = 0;
  for (const Binding& size : fixed) side = std::max(side, *size.value.get_if<std::int64_t>());
  if (side == 0) side = side_of(hints, draft, variables);
  for (Size& size : draft.sizes) size.value = side;
  shrink_staged_sizes(hints, draft);
  draft.count =
      count_rule(draft, has_margin(hints, draft, variables), std::max(interleaving(hints), widening(hints, variables)));
}

std::string guess_integer(const std::string& name, const SourceHints& hints, const SpecDraft& draft) {
  if (is_pitch(name)) return draft.sizes.front().name;
  if (is_block_size(name)) return "block_x";
  if (has_word(name, "radius halo")) return "1";
  if (has_word(name, window_words)) return "3";
  if (has_word(name, "offset start begin first pad padding")) return "0";
  const bool repeats = has_word(name, repeat_words) || counts_a_loop(name, hints);
  return repeats && !hints.has("* " + name) && !hints.has(name + " *") ? "16" : "1";
}

}  // namespace lt::draft
