#include <fmt/core.h>
#include <algorithm>

#include "tuner/ptx/rewrites.hpp"

namespace lt::ptx {
namespace {

// `vector` is "%ntid" or "%nctaid". Compilers read them only with mov and cvt, which take a constant as well.
void make_constant(Function& kernel, std::string_view vector, const Dim3& shape) {
  for (Statement& statement : kernel.body) {
    if (statement.kind != Statement::Kind::instruction || statement.operands.size() != 2) continue;
    std::string& source = statement.operands[1];
    if (source.size() != vector.size() + 2 || !source.starts_with(vector) || source[vector.size()] != '.') continue;
    source = std::to_string(source.back() == 'x'   ? shape.x
                            : source.back() == 'y' ? shape.y
                            : source.back() == 'z' ? shape.z
                                                   : 0);
  }
}

// With its numbers.
void remove_directive(std::string& directives, std::string_view name) {
  const std::size_t start = directives.find(name);
  if (start != std::string::npos) directives.erase(start, directives.find('.', start + 1) - start);
}

}  // namespace

std::string with_names(std::string_view text, const std::function<std::string(std::string_view)>& replacement) {
  std::string result;
  const char* done = text.begin();
  for (const std::string_view name : names_in(text)) {
    result.append(done, name.begin()).append(replacement(name));
    done = name.end();
  }
  return result.append(done, text.end());
}

void specialise_arguments(const Module& module, Function& kernel, const AssumedBits& assumed) {
  std::map<const Statement*, std::vector<Statement>> replacements;
  const Flow flow(module, kernel);
  for (const Instruction& instruction : flow.instructions()) {
    const Statement& load = *instruction.statement;
    std::optional<ParameterSlot> slot = slot_read_by(flow, instruction);
    const std::size_t bytes = bytes_of_type(load.type());
    if (!slot || bytes == 0 || bytes > 8) continue;
    // The load stays, for the elements that are not assumed. ptxas drops it if there are none.
    std::vector<Statement>& replacement = replacements[&load] = {load};
    for (const NameId id : instruction.results()) {
      const Name& target = flow.names()[id];
      const std::optional<std::uint64_t> value =
          target.bytes >= 2 && target.bytes <= 8 ? assumed(*slot, bytes) : std::nullopt;
      slot->offset += bytes;
      if (!value) continue;
      std::uint64_t bits = *value;
      if (load.type().starts_with('s') && bytes < 8 && (bits >> (8 * bytes - 1)) != 0)
        bits |= UINT64_MAX << (8 * bytes);
      bits &= UINT64_MAX >> (64 - 8 * target.bytes);
      replacement.push_back({.head = fmt::format("mov.b{}", 8 * target.bytes),
                             .guard = load.guard,
                             .operands = {std::string(target.text), fmt::format("{:#x}", bits)}});
    }
  }
  std::vector<Statement> body;
  for (const Statement& statement : kernel.body) {
    const auto found = replacements.find(&statement);
    std::ranges::copy(
        found != replacements.end() ? std::span<const Statement>(found->second) : std::span(&statement, 1),
        std::back_inserter(body));
  }
  kernel.body = std::move(body);
}

void specialise_block(Function& kernel, const Dim3& block) {
  make_constant(kernel, "%ntid", block);
  remove_directive(kernel.directives, ".maxntid");
  remove_directive(kernel.directives, ".reqntid");
  kernel.directives += fmt::format("\n.reqntid {}, {}, {}", block.x, block.y, block.z);
}

void specialise_grid(Function& kernel, const Dim3& grid) { make_constant(kernel, "%nctaid", grid); }

Slots mark_read_only(const Module& module, Function& kernel, const Slots& pointers, const Slots& unwritten) {
  const ArgumentUse use = argument_use(module, kernel, pointers);
  Slots marked;
  for (Statement& statement : kernel.body) {
    const auto load = use.loads.find(&statement);
    if (load == use.loads.end() || !std::ranges::includes(unwritten, load->second)) continue;
    statement.head.insert(std::string_view("ld.global").size(), ".nc");
    marked.insert(load->second.begin(), load->second.end());
  }
  return marked;
}

}  // namespace lt::ptx
