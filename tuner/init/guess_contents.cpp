#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"
#include "tuner/model/spec/buffer.hpp"

namespace lt::draft {
namespace {

// No size is guessed smaller, so these are safe as indices.
const Line& small_integers() {
  static const Line line{"range", "[0, 16]",
                         "a guess, small enough for indices; or give real data as file = \"x.npy\""};
  return line;
}

// For `void*` and structs, which say nothing of the numbers in them.
std::vector<Line> opaque_lines(const Variable& variable, const SourceHints& hints, SpecDraft& draft) {
  const Type& type = variable.type;
  const std::vector<DeclaredParameter> members = hints.members_of(element_name(type.name));
  const bool holds_pointers =
      std::ranges::count(type.name, '*') > (type.is_pointer ? 1 : 0) ||
      std::ranges::any_of(members, [](const DeclaredParameter& member) { return member.type.ends_with('*'); });
  if (holds_pointers) {
    draft.gaps.push_back(
        fmt::format("'{}' holds pointers, which are null until you list them, as in "
                    R"(pointers = [{{ at_byte = 0, into = "a_buffer" }}])",
                    variable.name));
  } else if (type.element_bytes == 0) {
    return {{"type", R"("float32")", "a guess"}};
  } else if (!members.empty()) {
    const std::optional<NumberType> first = parse_number_type(members.front().type);
    const auto is_alike = [&](const DeclaredParameter& member) { return parse_number_type(member.type) == first; };
    if (first && std::ranges::all_of(members, is_alike)) {
      const Line line{"type", in_quotes(to_string(first->scalar)), "of each member"};
      return is_float(first->scalar) || first->scalar == Scalar::boolean ? std::vector{line}
                                                                         : std::vector{line, small_integers()};
    }
  }
  return {{"type", R"("uint8")", "its bytes"},
          {"fill", R"("zeros")", "a guess; or give real data as file = \"x.npy\""}};
}

// As `best = fminf(best, x)` and `s[t] = fminf(s[t], s[t + k])` do.
bool folds_with(std::string_view functions, const SourceHints& hints) {
  return std::ranges::any_of(hints.find("_ =|["), [&](cxx::Tokens at) {
    const std::size_t sign = at[1] == "[" ? at.after(1) : 1;
    return at[sign] == "=" && at[sign + 1].is_any(functions) && at[sign + 2] == "(" &&
           at.inside(sign + 2).has(at[0].text);
  });
}

// For one result a block, in a launch whose number of blocks is not fixed.
std::vector<Line> partial_result_lines(const Variable& variable, const SourceHints& hints, const SpecDraft& draft) {
  if (draft.rank != 1 || !hints.has(variable.name + " [ blockIdx_x ] =")) return {};
  if (hints.has("+=") && !hints.has("fmaxf|fminf|fmax|fmin|max|min")) {
    return {{"compare", R"("sum")", "a guess: each block leaves a partial sum"}};
  }
  const bool is_least = folds_with("fminf fmin min", hints);
  if (is_least == folds_with("fmaxf fmax max", hints)) return {};
  return {{"compare", is_least ? R"("min")" : R"("max")", "a guess: each block leaves the extreme of its part"}};
}

std::vector<Line> buffer_lines(const Variable& variable, const SourceHints& hints, SpecDraft& draft) {
  const Type& type = variable.type;
  std::vector<Line> lines = pointer_array_lines(variable, hints, draft);
  if (!lines.empty()) return lines;
  if (type.is_pointer) lines.push_back({"count", rule_text(draft.count), "a guess"});
  if (!type.number) {
    std::ranges::copy(opaque_lines(variable, hints, draft), std::back_inserter(lines));
  } else if (const std::vector<Line> partial = partial_result_lines(variable, hints, draft); !partial.empty()) {
    std::ranges::copy(partial, std::back_inserter(lines));
  } else if (is_integer(type)) {
    lines.push_back(small_integers());
  } else if (!type.is_pointer) {
    lines.push_back({"fill", R"("random")", "a guess"});
  }
  return lines;
}

Line value_line(const Variable& variable, const SourceHints& hints, const SpecDraft& draft) {
  const Type& type = variable.type;
  const std::size_t count = type.bytes / bytes_of(type.number->scalar);
  const std::string name = last_part(variable.name);
  const auto size = std::ranges::find(draft.sizes, name, &Size::source_name);
  if (size != draft.sizes.end() && count == 1) return {"value", rule_text(size->name)};

  const std::string one = is_float(type.number->scalar) ? "0.5" : is_integer(type) ? "1" : "true";
  constexpr std::size_t most_listed = 16;
  if (count > most_listed) return {"value", rule_text(fmt::format("[{} for i in range({})]", one, count)), "a guess"};
  if (count > 1) return {"value", "[" + join(std::vector(count, one), ", ") + "]", "a guess"};
  return {"value", is_integer(type) && type.bytes >= 4 ? rule_text(guess_integer(name, hints, draft)) : one, "a guess"};
}

}  // namespace

std::vector<Line> guess_contents(const Variable& variable, const SourceHints& hints, SpecDraft& draft) {
  const Type& type = variable.type;
  if (is_texture(variable, hints)) return texture_lines(variable, hints, draft);
  if (is_empty_struct(type)) return {};
  const bool is_constant_array = !type.symbol.empty() && type.bytes > type.element_bytes;
  if (type.is_pointer || is_constant_array) return buffer_lines(variable, hints, draft);
  if (type.number) return {value_line(variable, hints, draft)};
  draft.gaps.push_back(fmt::format(
      R"(give '{}' its 'value', or its members, as in fields = [{{ name = "x", value = 1 }}])", variable.name));
  return {};
}

}  // namespace lt::draft
