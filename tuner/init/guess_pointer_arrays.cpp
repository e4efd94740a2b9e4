#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"

namespace lt::draft {
namespace {

// Where every use is like `rows[1]`.
std::optional<std::int64_t> fixed_row_count(const std::string& name, const SourceHints& hints) {
  const std::vector<cxx::Tokens> uses = hints.find(name + " [");
  std::optional<std::int64_t> count;
  for (const cxx::Tokens use : uses) {
    const std::optional<std::int64_t> index = integer_of(hints.rule_of(cxx::spell(use.inside(1)), {}));
    if (!index || use.inside(1)[0].kind != cxx::Token::Kind::number) return std::nullopt;
    count = std::max(count.value_or(1), *index + 1);
  }
  return count;
}

// Any size may be the one that counts the rows. They add a dimension to the data, so the sizes shrink.
std::string free_row_count(SpecDraft& draft) {
  constexpr int data_bits = 24;
  const std::int64_t side = std::int64_t{1} << std::max(data_bits / (draft.rank + 1), 4);
  for (Size& size : draft.sizes) size.value = std::min(size.value, side);
  const std::string names = join(draft.sizes, ", ", &Size::name);
  return draft.sizes.size() == 1 ? names : "max(" + names + ")";
}

}  // namespace

std::vector<Line> pointer_array_lines(const Variable& variable, const SourceHints& hints, SpecDraft& draft) {
  const Type& type = variable.type;
  if (std::ranges::count(type.name, '*') != (type.is_pointer ? 2 : 1)) return {};
  const std::string target = type.name.substr(0, type.name.find('*'));
  const std::optional<NumberType> number = element_name(target) == "void" ? NumberType{} : parse_number_type(target);
  if (!number) return {};

  const std::string name = last_part(variable.name);
  const std::optional<std::int64_t> fixed =
      type.is_pointer ? fixed_row_count(name, hints) : static_cast<std::int64_t>(type.bytes / sizeof(void*));
  const std::string rows = fixed ? std::to_string(*fixed) : free_row_count(draft);
  const std::string row = in_brackets(draft.count);
  std::string data = name + "_data";
  const auto is_taken = [&](const std::vector<Line>& buffer) { return buffer.front().value == in_quotes(data); };
  while (hints.uses(data) || std::ranges::any_of(draft.buffers, is_taken)) data += '_';

  draft.buffers.push_back({{"name", in_quotes(data), "what '" + variable.name + "' points into, row after row"},
                           {"type", in_quotes(to_string(*number))},
                           {"count", rule_text(rows + " * " + row), "a guess"}});
  if (is_integer({.number = number}))
    draft.buffers.back().push_back({"range", "[0, 16]", "a guess, small enough for indices"});
  const std::size_t element_bytes = bytes_of(number->scalar) * static_cast<std::size_t>(number->lanes);
  return {{"pointers",
           fmt::format("[{{ into = {}, count = {}, stride_bytes = {} }}]", in_quotes(data), rule_text(rows),
                       rule_text(fmt::format("{} * {}", element_bytes, row))),
           "a guess"}};
}

}  // namespace lt::draft
