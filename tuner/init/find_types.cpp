#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "tuner/compile/kernel_source.hpp"
#include "tuner/init/spec_draft.hpp"

namespace lt::draft {
namespace {

Type spelled_type(const std::string& spelling) {
  const std::size_t star = spelling.rfind('*');
  Type type{
      .name = spelling, .is_pointer = star != std::string::npos, .number = parse_number_type(spelling.substr(0, star))};
  if (type.number) type.element_bytes = bytes_of(type.number->scalar) * static_cast<std::size_t>(type.number->lanes);
  type.bytes = type.is_pointer ? sizeof(void*) : type.element_bytes;
  return type;
}

std::vector<Variable> named_arguments(std::size_t count, const SourceHints& hints) {
  std::vector<Variable> arguments;
  for (const std::string& name : hints.parameter_names(count)) {
    const bool is_free = !name.empty() && std::ranges::count(arguments, name, &Variable::name) == 0;
    arguments.push_back({!is_free ? fmt::format("argument_{}", arguments.size() + 1) : name});
  }
  return arguments;
}

std::vector<Argument> questions(const std::vector<Variable>& variables) {
  std::vector<Argument> arguments;
  arguments.reserve(variables.size());
  for (const Variable& variable : variables)
    arguments.push_back({.name = variable.name, .fields = questions(variable.fields)});
  return arguments;
}

// Takes the compiler's answers, and says whether they named a struct whose fields are still to be asked about.
bool learn(std::vector<Variable>& variables, const std::vector<Type>& types, const SourceHints& hints) {
  bool asks_more = false;
  for (std::size_t index = 0; index < std::min(variables.size(), types.size()); ++index) {
    Variable& variable = variables[index];
    const Type& type = variable.type = types[index];
    if (!variable.fields.empty()) {
      asks_more = learn(variable.fields, type.fields, hints) || asks_more;
    } else if (!type.is_pointer && !type.number && type.bytes == type.element_bytes) {
      for (const DeclaredParameter& member : hints.members_of(element_name(type.name))) {
        variable.fields.push_back({member.name});
        asks_more = true;
      }
    }
  }
  return asks_more;
}

// A private member or a bit-field has no address to put a value at.
void drop_unreachable(std::vector<Variable>& variables) {
  for (Variable& variable : variables) {
    variable.has_hidden_fields =
        std::erase_if(variable.fields, [](const Variable& field) { return field.type.name.empty(); }) > 0;
    drop_unreachable(variable.fields);
  }
}

Signature signature_of(const Source& source, const SpecDraft& draft, const DraftOptions& options,
                       const CompilePool::Compile& compile) {
  Problem problem{.device = options.device};
  Spec& spec = problem.spec;
  spec.kernel = {.source = source.paths.front(),
                 .name = draft.kernel,
                 .options = options.compiler_options,
                 .include = options.include};
  for (const Parameter& parameter : draft.parameters) {
    spec.parameters.push_back({parameter.name, Expression::constant({List{parameter.default_value}})});
  }
  spec.arguments = questions(draft.arguments);
  spec.constants = questions(draft.constants);
  return find_compile_method(read_kernel_source(problem), problem, {.parameters = draft.defaults()}, compile)
      .code.signature;
}

}  // namespace

bool is_integer(const Type& type) {
  return type.number && !is_float(type.number->scalar) && type.number->scalar != Scalar::boolean;
}

void find_types(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints,
                const DraftOptions& options, const CompilePool::Compile& compile, SpecDraft& draft) {
  draft.arguments = named_arguments(kernel.parameters.size(), hints);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i)
    draft.arguments[i].type = spelled_type(kernel.parameters[i].type);
  try {
    constexpr int deepest_struct = 8;
    for (int depth = 0; depth < deepest_struct; ++depth) {
      const Signature signature = signature_of(source, draft, options, compile);
      if (signature.parameters.size() != draft.arguments.size())
        draft.arguments = named_arguments(signature.parameters.size(), hints);
      const bool asks_more = learn(draft.arguments, signature.parameters, hints);
      if (!learn(draft.constants, signature.constants, hints) && !asks_more) break;
    }
  } catch (const Error& error) {
    if (error.cause() != Cause::bad_input) throw;
    draft.compiles = false;
    draft.gaps.push_back(
        fmt::format("make the kernel compile, with kernel.defines, kernel.include or other template arguments; until "
                    "then, types are "
                    "only as the source spells them. {}",
                    error.what()));
  }
  drop_unreachable(draft.arguments);
  drop_unreachable(draft.constants);
}

}  // namespace lt::draft
