#include <algorithm>
#include <array>

#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"

namespace lt::draft {
namespace {

// The size that each axis of the launch covers.
std::vector<std::string> extents_of(std::size_t rank, const SpecDraft& draft) {
  constexpr std::array<std::string_view, 3> usual{"width w nx cols columns ncols n", "height h ny rows nrows m",
                                                  "depth nz"};
  std::vector<Size> left = draft.sizes;
  const std::int64_t side = std::ranges::max(left, {}, &Size::value).value;
  std::erase_if(left, [&](const Size& size) { return size.value < side; });
  std::vector<std::string> extents;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const auto named =
        std::ranges::find_if(left, [&](const Size& size) { return cxx::among(plain_name(size.name), usual.at(axis)); });
    const auto chosen = named == left.end() ? left.begin() : named;
    extents.push_back(chosen->name);
    if (left.size() > 1) left.erase(chosen);
  }
  return extents;
}

// For one axis over a matrix: every element, or else every row.
std::string flat_extent(const SourceHints& hints, const SpecDraft& draft) {
  const std::string any = join(draft.sizes, "|", &Size::source_name);
  if (hints.has(fmt::format("<|>=|= {0} * {0}", any))) {
    return join(extents_of(std::min<std::size_t>(static_cast<std::size_t>(draft.rank), 3), draft), " * ");
  }
  const auto rows = std::ranges::find_if(
      draft.sizes, [&](const Size& size) { return size.source_name.empty() || !hints.has("* " + size.source_name); });
  return (rows == draft.sizes.end() ? draft.sizes.front() : *rows).name;
}

// Where each block takes a tile of constant size.
std::vector<std::string> tiled_grid(const std::vector<std::string>& extents, const SourceHints& hints,
                                    const SpecDraft& draft) {
  std::vector<std::string> grid;
  for (const std::string& extent : extents) {
    const auto span = factor_after(fmt::format("blockIdx_{}", "xyz"[grid.size()]), hints, draft);
    if (!span) return {};
    grid.push_back(fmt::format("ceil_div({}, {})", extent, *span));
  }
  return grid;
}

std::vector<std::string> threads_of(std::vector<std::string> extents, const SourceHints& hints,
                                    const SpecDraft& draft) {
  std::optional<std::string> items = factor_after("blockIdx_x * blockDim_x", hints, draft);
  // A fixed factor after a thread's index is as often the width of one item.
  if (const auto each = factor_after("+ threadIdx_x )", hints, draft); !items && !integer_of(each)) items = each;
  if (items) extents.front() = fmt::format("ceil_div({}, {})", extents.front(), *items);
  for (const cxx::Tokens found : hints.find("blockDim_x + threadIdx_x ) /")) {
    if (const auto team = hints.rule_of(found[5].text, draft.spellings()))
      return {extents.front() + " * " + in_brackets(*team)};
  }
  return extents;
}

Line extent_line(const KernelDeclaration& kernel, const SourceHints& hints, const SpecDraft& draft) {
  if (hints.uses("this_grid") && hints.uses("sync"))
    return {"grid", shape_text({"sm_count"}), "a guess: all blocks must run at once"};
  if (!hints.uses("blockIdx") && !hints.uses("this_grid"))
    return {"grid", "[1]", "a guess: the kernel never reads blockIdx"};

  const auto rank = static_cast<std::size_t>(std::max(kernel.dimensions, 1));
  const std::vector<std::string> extents =
      rank == 1 && draft.rank > 1 ? std::vector{flat_extent(hints, draft)} : extents_of(rank, draft);
  if (const auto grid = tiled_grid(extents, hints, draft); !grid.empty())
    return {"grid", shape_text(grid), "a guess: a block for each tile"};
  const bool spans_blocks = hints.has("blockIdx_x|blockIdx_y *|+ blockDim_x|blockDim_y") ||
                            hints.has("blockDim_x|blockDim_y * blockIdx_x|blockIdx_y") || hints.uses("this_grid");
  if (rank == 1 && !spans_blocks && (draft.rank > 1 || takes_a_block_an_item(hints)))
    return {"grid", shape_text(extents), "a guess: a block for each row or item"};
  return {"threads", shape_text(threads_of(extents, hints, draft)),
          "a guess at the total; the grid is rounded up to cover it"};
}

Line shared_line(cxx::Tokens declaration, const SpecDraft& draft) {
  declaration = declaration.slice(2, declaration.find("[") - 1);
  if (declaration[0] == "__align__") declaration = declaration.slice(declaration.after(1));
  // Bytes, and what a template or a struct hides, are taken for doubles.
  const std::optional<NumberType> number = parse_number_type(cxx::spell(declaration));
  const std::size_t spelled = number ? bytes_of(number->scalar) * static_cast<std::size_t>(number->lanes) : 1;
  std::vector<std::string> counts{"2 * block_x * block_y * block_z"};
  for (const Size& size : draft.sizes) {
    if (size.is_staged) counts.push_back(size.name);
  }
  const std::string count = counts.size() == 1 ? counts.front() : "max(" + join(counts, ", ") + ")";
  return {"shared_bytes", rule_text(fmt::format("{} * {}", count, spelled == 1 ? 8 : spelled)),
          "a guess, on the large side, for the extern __shared__ array"};
}

}  // namespace

std::optional<std::string> factor_after(const std::string& start, const SourceHints& hints, const SpecDraft& draft) {
  const std::size_t length = cxx::split_words(start).size();
  for (const cxx::Tokens found : hints.find(start + " *")) {
    const cxx::Tokens rest = found.slice(length + 1);
    const cxx::Tokens factors = rest.slice(0, rest.find("+ - ; , ) ]"));
    const std::optional<std::string> rule = hints.rule_of(cxx::spell(factors), draft.spellings());
    if (integer_of(rule, draft.defaults()) > 0) return rule;
  }
  return std::nullopt;
}

void guess_launch(const KernelDeclaration& kernel, const SourceHints& hints, SpecDraft& draft) {
  if (draft.launch.empty()) draft.launch.push_back(extent_line(kernel, hints, draft));
  if (draft.block.is_required)
    draft.launch.insert(draft.launch.begin() + 1, {"block", shape_text(draft.block.extents), draft.block.remark});
  const bool has_shared = std::ranges::count(draft.launch, "shared_bytes", &Line::key) > 0;
  if (const auto shared = hints.find("extern __shared__"); !shared.empty() && !has_shared)
    draft.launch.push_back(shared_line(shared.front(), draft));
  if (hints.uses("this_grid") && hints.uses("sync"))
    draft.launch.push_back({"cooperative", "true", "a guess: the kernel seems to sync its grid"});
}

}  // namespace lt::draft
