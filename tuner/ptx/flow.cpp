#include "tuner/ptx/flow.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "tuner/ptx/dominators.hpp"

namespace lt::ptx {
namespace {

Effect effect_of(const Statement& statement) {
  static const std::unordered_map<std::string_view, Effect> effects = [] {
    std::unordered_map<std::string_view, Effect> all;
    const auto add = [&](Effect effect, std::string_view opcodes) {
      for (const std::string_view opcode : names_in(opcodes)) all[opcode] = effect;
    };
    add(Effect::none,
        "abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos cvt cvta div dp2a dp4a ex2 fma fns isspacep "
        "lg2 lop3 mad "
        "mad24 madc max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct "
        "sqrt sub subc "
        "szext tanh testp xor vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin "
        "vmin2 vmin4 "
        "vset vset2 vset4 vshl vshr vsub vsub2 vsub4 createpolicy prefetch prefetchu");
    add(Effect::control, "bra brx ret exit trap");
    add(Effect::call, "call");
    add(Effect::load, "ld ldu");
    add(Effect::store, "st sust");
    add(Effect::atomic, "atom red");
    add(Effect::texture, "tex tld4 txq suld suq");
    add(Effect::fence, "fence membar nanosleep");
    add(Effect::cooperation,
        "activemask bar barrier elect ldmatrix match mbarrier mma movmatrix redux shfl stmatrix vote wmma");
    return all;
  }();
  // The bulk copies, and the asynchronous stores, go through descriptors and barriers that are not followed here.
  if (statement.has_modifier("bulk")) return Effect::unknown;
  if (statement.has_modifier("async")) return statement.opcode() == "cp" ? Effect::cooperation : Effect::unknown;
  const auto found = effects.find(statement.opcode());
  if (found == effects.end()) return Effect::unknown;
  const bool needs_address =
      found->second == Effect::load || found->second == Effect::store || found->second == Effect::atomic;
  const auto is_address = [](const std::string& operand) { return operand.starts_with('['); };
  return needs_address && std::ranges::none_of(statement.operands, is_address) ? Effect::unknown : found->second;
}

bool has_result(const Statement& statement, Effect effect) {
  if (statement.operands.empty() || statement.operands.front().starts_with('[') || effect == Effect::control)
    return false;
  if (effect == Effect::call) return statement.operands.front().starts_with('(');
  const std::string_view opcode = statement.opcode();
  return opcode == "bar" || opcode == "barrier" ? statement.has_modifier("red") : effect != Effect::fence;
}

// The names of one function, in the pairs of braces that declare them.
class Scopes {
 public:
  Scopes(const Module& module, std::vector<Name>& names) : module_(module), names_(names) {}

  std::size_t open(std::size_t parent) {
    scopes_.push_back({parent});
    return scopes_.size() - 1;
  }
  std::size_t parent_of(std::size_t scope) const { return scopes_[scope].parent; }

  NameId add(std::size_t scope, const Name& name) {
    names_.push_back(name);
    return scopes_[scope].names[name.text] = static_cast<NameId>(names_.size() - 1);
  }

  void declare(std::size_t scope, const Statement& statement) {
    for (const Variable& variable : declared_by(statement)) {
      if (variable.name.ends_with('>')) {
        scopes_[scope].register_bytes[variable.name.substr(0, variable.name.find('<'))] = variable.bytes;
        continue;
      }
      const std::string_view text =
          std::string_view(statement.head).substr(statement.head.rfind(variable.name), variable.name.size());
      // The arguments of a call are passed like registers.
      const bool is_register = variable.is_in("reg") || variable.is_in("param");
      add(scope, {is_register ? Name::Kind::reg : Name::Kind::variable, text, variable.bytes, 0,
                  variable.is_in("shared"), variable.is_in("local")});
    }
  }

  NameId resolve(std::string_view written, std::size_t innermost) {
    const std::string_view text = written.substr(0, written.find('.'));
    const std::string_view family = text.substr(0, text.find_last_not_of("0123456789") + 1);
    for (std::size_t index = innermost;; index = parent_of(index)) {
      const Scope& scope = scopes_[index];
      if (const auto found = scope.names.find(text); found != scope.names.end()) return found->second;
      if (const auto found = scope.register_bytes.find(family); found != scope.register_bytes.end() && family != text)
        return add(index, {Name::Kind::reg, text, found->second});
      if (index == 0) break;
    }
    if (const auto found = scopes_.front().names.find(written); found != scopes_.front().names.end())
      return found->second;
    if (const Variable* variable = module_.find_variable(text))
      return add(0, {Name::Kind::variable, text, variable->bytes, 0, variable->is_in("shared")});
    return add(0, {written.starts_with('%') ? Name::Kind::special_register : Name::Kind::other, written});
  }

 private:
  struct Scope {
    std::size_t parent = 0;
    std::unordered_map<std::string_view, NameId> names;
    std::map<std::string, std::size_t, std::less<>> register_bytes;  // of the families, such as "%r" for "%r<9>"
  };

  const Module& module_;
  std::vector<Name>& names_;
  std::deque<Scope> scopes_ = std::deque<Scope>(1);
};

}  // namespace

bool reads_constant_memory(const Instruction& instruction) {
  const Statement& statement = *instruction.statement;
  return instruction.effect == Effect::load &&
         (statement.has_modifier("nc") || statement.has_modifier("const") || statement.has_modifier("param"));
}

std::string_view callee_of(const Statement& call) {
  const auto callee =
      std::ranges::find_if(call.operands, [](const std::string& operand) { return !operand.starts_with('('); });
  return callee != call.operands.end() ? std::string_view(*callee) : "";
}

KernelFlows::KernelFlows(const Module& whole, const Function& kernel) : module(whole) {
  std::vector<const Function*> found{&kernel};
  std::set<std::string_view> named{kernel.name};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Instruction& instruction : functions.emplace_back(module, *found[next]).instructions()) {
      if (instruction.effect != Effect::call || !named.insert(callee_of(*instruction.statement)).second) continue;
      if (const Function* callee = module.find(callee_of(*instruction.statement))) found.push_back(callee);
    }
  }
}

Flow::Flow(const Module& module, const Function& function) : function_(&function) {
  resolve_names(module, function);
  users_.resize(names_.size());
  loop_depths_.resize(instructions_.size() + 2);
  for (std::size_t index = 0; index < instructions_.size(); ++index) {
    const Instruction& instruction = instructions_[index];
    if (instruction.guard) users_[*instruction.guard].push_back(index);
    for (const std::vector<NameId>& operand : instruction.inputs()) {
      for (const NameId name : operand) users_[name].push_back(index);
    }
    for (const std::size_t target :
         instruction.statement->opcode() == "bra" ? targets_of(instruction) : std::vector<std::size_t>()) {
      if (target > index) continue;
      ++loop_depths_[target];
      --loop_depths_[index + 1];
    }
  }
  std::partial_sum(loop_depths_.begin(), loop_depths_.end(), loop_depths_.begin());
  split_into_blocks();
  find_dominators();
}

void Flow::resolve_names(const Module& module, const Function& function) {
  Scopes scopes(module, names_);
  for (std::size_t index = 0; const Variable& parameter : function.parameters)
    scopes.add(0, {Name::Kind::parameter, parameter.name, parameter.bytes, index++});

  // A label may be used before it stands, so all declarations come first.
  std::vector<std::size_t> scope_of_instruction;
  for (std::size_t scope = 0; const Statement& statement : function.body) {
    switch (statement.kind) {
      case Statement::Kind::open_scope: scope = scopes.open(scope); break;
      case Statement::Kind::close_scope: scope = scopes.parent_of(scope); break;
      case Statement::Kind::label:
        scopes.add(scope, {Name::Kind::label, statement.head, 0, instructions_.size()});
        break;
      case Statement::Kind::directive: scopes.declare(scope, statement); break;
      case Statement::Kind::instruction: instructions_.push_back({&statement}); scope_of_instruction.push_back(scope);
    }
  }
  for (std::size_t index = 0; Instruction& instruction : instructions_) {
    const Statement& statement = *instruction.statement;
    const std::size_t scope = scope_of_instruction[index++];
    instruction.effect = effect_of(statement);
    instruction.has_result = has_result(statement, instruction.effect);
    for (const std::string_view name : names_in(statement.guard)) instruction.guard = scopes.resolve(name, scope);
    for (const std::string& operand : statement.operands) {
      std::vector<NameId>& resolved = instruction.operands.emplace_back();
      for (const std::string_view name : names_in(operand)) resolved.push_back(scopes.resolve(name, scope));
    }
  }
}

std::vector<std::size_t> Flow::targets_of(const Instruction& instruction) const {
  std::vector<std::size_t> targets;
  const auto add = [&](const Name& name) {
    if (name.kind == Name::Kind::label) targets.push_back(name.position);
  };
  if (instruction.statement->opcode() == "brx") std::ranges::for_each(names_, add);
  if (instruction.statement->opcode() == "bra" && !instruction.operands.empty() &&
      !instruction.operands.front().empty())
    add(names_[instruction.operands.front().front()]);
  return targets;
}

bool Flow::decides_loop(std::size_t instruction) const {
  const auto leaves_or_repeats = [&](std::size_t target) {
    return target <= instruction || loop_depths_[target] < loop_depths_[instruction];
  };
  return instructions_[instruction].guard &&
         std::ranges::any_of(targets_of(instructions_[instruction]), leaves_or_repeats);
}

void Flow::split_into_blocks() {
  std::vector<bool> starts_block(instructions_.size() + 1);
  for (const Name& name : names_) {
    if (name.kind == Name::Kind::label) starts_block[name.position] = true;
  }
  for (std::size_t index = 0; index < instructions_.size(); ++index) {
    if (index == 0 || starts_block[index] || instructions_[index - 1].effect == Effect::control)
      starts_.push_back(index);
    instructions_[index].block = starts_.size() - 1;
  }
  const std::size_t end = starts_.size();
  starts_.insert(starts_.end(), 2, instructions_.size());
  successors_.resize(end + 1);
  for (std::size_t block = 0; block < end; ++block) {
    const Instruction& last = instructions_[starts_[block + 1] - 1];
    std::vector<std::size_t> targets = targets_of(last);
    if (last.effect == Effect::control && targets.empty()) targets.push_back(instructions_.size());
    if (last.effect != Effect::control || last.guard) targets.push_back(starts_[block + 1]);
    for (const std::size_t target : targets)
      successors_[block].push_back(target < instructions_.size() ? instructions_[target].block : end);
  }
}

void Flow::find_dominators() {
  has_one_definition_.assign(names_.size(), false);
  const DominatorTree tree(successors_);
  always_runs_.resize(successors_.size());
  for (const std::size_t block : tree.order()) {
    always_runs_[block] = tree.dominates(block, successors_.size() - 1);
    for (std::size_t index = starts_[block]; index < starts_[block + 1]; ++index) order_.push_back(index);
  }
  std::vector<int> definitions(names_.size());
  for (const std::size_t index : order_) {
    const Instruction& instruction = instructions_[index];
    const auto runs_after = [&](std::size_t user) {
      const std::size_t block = instructions_[user].block;
      return block == instruction.block ? user > index : tree.dominates(instruction.block, block);
    };
    for (const NameId name : instruction.results())
      has_one_definition_[name] =
          ++definitions[name] == 1 && !instruction.guard && std::ranges::all_of(users_[name], runs_after);
  }
}

}  // namespace lt::ptx
