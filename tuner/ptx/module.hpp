#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lt::ptx {

struct Statement {
  enum class Kind : std::uint8_t { instruction, label, directive, open_scope, close_scope };

  Kind kind = Kind::instruction;
  std::string head;   // the opcode with its modifiers, the label's name, or the whole directive without its semicolon
  std::string guard;  // "%p1" or "!%p1"
  std::vector<std::string> operands;  // as written: "[%rd1+4]", "{%f1, %f2}"

  // "ld", of "ld.global.f32"
  std::string_view opcode() const { return std::string_view(head).substr(0, head.find('.')); }
  // Whether it has "global", or one of its forms such as "shared::cta".
  bool has_modifier(std::string_view name) const;
  bool is(std::string_view name) const { return kind == Kind::instruction && opcode() == name; }
  // Whether it is "ld.global.f32", say, with no modifier but these, ".nc" and a vector's.
  bool is_plain_global(std::string_view name) const;
  // The last modifier: "f32".
  std::string_view type() const { return std::string_view(head).substr(head.rfind('.') + 1); }
};

// A parameter, or a variable outside the functions.
struct Variable {
  std::string name;
  std::string declaration;
  std::size_t bytes = 0;  // 0 where the declaration does not say

  // Whether it is declared ".shared", say.
  bool is_in(std::string_view space) const;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  std::string opening;  // all before the name: ".visible .func (.param .b32 result)"
  std::vector<Variable> parameters;
  std::string directives;  // between the parameters and the body: ".maxntid 256, 1, 1"
  std::vector<Statement> body;
  std::string text_before;  // since the end of the function before it
};

struct Module {
  std::vector<Function> functions;  // those that have a body
  std::map<std::string, Variable, std::less<>> variables;
  std::string text_after;

  // Null if there is none.
  const Function* find(std::string_view name) const;
  Function* find(std::string_view name);
  const Variable* find_variable(std::string_view name) const;
};

inline constexpr std::size_t max_ptx_bytes = std::size_t{256} << 20;

// It knows PTX's grammar and none of its instructions, so it takes those of later versions too. Refuses other text.
Module parse(std::string_view text);
// The statements of a body, without the braces around it.
std::vector<Statement> parse_statements(std::string_view text);
// Leaves out the other kernels, which only cost time to assemble, unless something names them.
Module without_other_kernels(Module module, std::string_view kernel);
// By the statements of one body.
using Replacements = std::map<const Statement*, std::vector<Statement>>;
void replace_statements(Function& function, const Replacements& replacements);
// It assembles to the same machine code as the text that was parsed.
std::string to_string(const Module& module);
std::string to_string(const Statement& statement);

// The variables that a directive declares: one, or as in ".reg .b32 a, b". "%r<5>" stays as it is.
std::vector<Variable> variables_of(std::string_view declaration);
// The same, of a statement of any kind.
std::vector<Variable> declared_by(const Statement& statement);
// The registers, variables and labels in an operand, in order. "%tid.x" is one name.
std::vector<std::string_view> names_in(std::string_view operand);
// The operand or directive with each name in it replaced.
std::string with_names(std::string_view text, const std::function<std::string(std::string_view)>& replacement);
// Of an operand that is a decimal or hexadecimal integer. A negative one wraps.
std::optional<std::uint64_t> integer_in(std::string_view operand);
// "[%rd1+8]"
struct Address {
  std::string_view base;
  std::uint64_t offset = 0;
};
std::optional<Address> address_in(std::string_view operand);
// Of "f32" or "b8"; 0 for a word that is no type.
std::size_t bytes_of_type(std::string_view type);

}  // namespace lt::ptx
