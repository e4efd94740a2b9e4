#include "tuner/ptx/prologue.hpp"

#include <algorithm>

namespace lt::ptx {

std::pair<std::string, std::string> Prologue::divide(const std::string& number, std::int64_t divisor) {
  const std::string quotient = compute("b32", "div.u32", number, divisor);
  return {quotient, multiply_add(quotient, -divisor, number)};
}

void Prologue::end_thread_from(const std::string& index, std::int64_t limit) {
  const std::string is_spare = compute("pred", "setp.ge.u32", index, limit);
  code_ += fmt::format("@{} ret;", is_spare);
}

void Prologue::add_to(Function& kernel) const {
  const auto renamed = [&](std::string_view name) {
    const auto found = replacements_.find(name);
    return found != replacements_.end() ? found->second : std::string(name);
  };
  for (Statement& statement : kernel.body) {
    for (std::string& operand : statement.operands) operand = with_names(operand, renamed);
  }
  const std::vector<Statement> statements = parse_statements(code_);
  kernel.body.insert(kernel.body.begin(), statements.begin(), statements.end());
}

std::optional<std::string> prologue_error(const KernelFlows& flows) {
  for (const Flow& callee : flows.callees()) {
    const auto is_special = [](const Name& name) { return name.kind == Name::Kind::special_register; };
    if (std::ranges::any_of(callee.names(), is_special)) return "a function that it calls reads the thread's position";
  }
  for (const Statement& statement : flows.kernel().function().body) {
    const bool reads_extent = std::ranges::any_of(statement.operands, [](const std::string& text) {
      return text.find("%ntid") != std::string::npos || text.find("%nctaid") != std::string::npos;
    });
    if (reads_extent && (statement.operands.size() != 2 || !statement.operands[1].starts_with('%')))
      return "it reads blockDim or gridDim in an unusual way";
  }
  return std::nullopt;
}

}  // namespace lt::ptx
