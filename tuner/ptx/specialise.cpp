#include <fmt/core.h>
#include <algorithm>

#include "tuner/ptx/constants.hpp"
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

// `loaded` is the register that the load now gives the parameter to.
Statement statement_that_sets(const Name& target, KnownBits known, const Statement& load, const std::string& loaded) {
  const auto text = [&](std::uint64_t bits) {
    return fmt::format("{:#x}", bits & UINT64_MAX >> (64 - 8 * target.bytes));
  };
  const std::string name(target.text);
  const bool is_constant = known.mask == UINT64_MAX;
  return {.head = fmt::format("{}.b{}", is_constant ? "mov" : "and", 8 * target.bytes),
          .guard = load.guard,
          .operands = is_constant ? std::vector{name, text(IntegerType(load.type()).wrapped(known.bits))}
                                  : std::vector{name, loaded, text(~known.mask)}};
}

}  // namespace

void specialise_arguments(const Module& module, Function& kernel, const AssumedBits& assumed) {
  Replacements replacements;
  const Flow flow(module, kernel);
  for (std::size_t count = 0; const Instruction& instruction : flow.instructions()) {
    std::optional<ParameterSlot> slot = slot_read_by(flow, instruction);
    const std::size_t bytes = slot ? bytes_of_type(instruction.statement->type()) : 0;
    if (bytes == 0 || bytes > 8) continue;
    // The load stays, for the bits that are not assumed. ptxas drops it if there are none.
    Statement load = *instruction.statement;
    std::vector<Statement>& code = replacements[instruction.statement];
    std::vector<Statement> after;
    for (const NameId id : instruction.results()) {
      const Name& target = flow.names()[id];
      const KnownBits known = target.bytes >= 2 && target.bytes <= 8 ? assumed(*slot, bytes) : KnownBits();
      slot->offset += bytes;
      if (known.mask == 0) continue;
      const std::string loaded = fmt::format("%lt_parameter_{}_", count++);
      code.push_back({Statement::Kind::directive, fmt::format(".reg .b{} {}", 8 * target.bytes, loaded)});
      load.operands[0] = with_names(
          load.operands[0], [&](std::string_view name) { return name == target.text ? loaded : std::string(name); });
      after.push_back(statement_that_sets(target, known, load, loaded));
    }
    code.push_back(load);
    code.insert(code.end(), after.begin(), after.end());
  }
  replace_statements(kernel, replacements);
}

void specialise_block(Function& kernel, const Dim3& block) {
  make_constant(kernel, "%ntid", block);
  remove_directive(kernel.directives, ".maxntid");
  remove_directive(kernel.directives, ".reqntid");
  kernel.directives += fmt::format("\n.reqntid {}, {}, {}", block.x, block.y, block.z);
}

void specialise_grid(Function& kernel, const Dim3& grid) { make_constant(kernel, "%nctaid", grid); }

void require_block(Function& kernel, const Dim3& block) {
  kernel.directives = fmt::format(".reqntid {}, {}, {}", block.x, block.y, block.z);
}

void set_launch_bounds(Function& kernel, const Dim3& block, int blocks_per_sm) {
  specialise_block(kernel, block);
  remove_directive(kernel.directives, ".minnctapersm");
  remove_directive(kernel.directives, ".maxnreg");
  kernel.directives += fmt::format("\n.minnctapersm {}", blocks_per_sm);
}

}  // namespace lt::ptx
