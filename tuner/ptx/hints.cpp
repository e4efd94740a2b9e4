#include <algorithm>

#include "tuner/ptx/rewrites.hpp"

namespace lt::ptx {

void mark_read_only(const Module& module, Function& kernel, const Slots& pointers, const Slots& unwritten) {
  const ArgumentUse use = argument_use({module, kernel}, pointers);
  for (Statement& statement : kernel.body) {
    const auto load = use.loads.find(&statement);
    if (load != use.loads.end() && std::ranges::includes(unwritten, load->second))
      statement.head.insert(std::string_view("ld.global").size(), ".nc");
  }
}

void add_cache_hint(Function& kernel, std::string_view opcode, std::string_view hint) {
  for (Statement& statement : kernel.body) {
    if (!statement.is_plain_global(opcode)) continue;
    // A cache operator stands before ".nc", and any other hint after it.
    const std::string_view last = statement.has_modifier("nc") && hint.starts_with('L') ? ".nc" : ".global";
    statement.head.insert(statement.head.find(last) + last.size(), fmt::format(".{}", hint));
  }
}

void allow_unrolling(Function& kernel) {
  std::erase_if(kernel.body, [](const Statement& statement) {
    return statement.kind == Statement::Kind::directive && statement.head.find("\"nounroll\"") != std::string::npos;
  });
}

}  // namespace lt::ptx
