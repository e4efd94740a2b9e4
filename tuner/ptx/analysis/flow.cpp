#include "tuner/ptx/analysis/flow.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "tuner/ptx/analysis/dominators.hpp"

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
  const auto found = effects.find(statement.opcode());
  if (found != effects.end() && found->second == Effect::none) return Effect::none;
  if (statement.has_modifier("bulk")) return Effect::unknown;
  if (statement.has_modifier("async")) return statement.opcode() == "cp" ? Effect::cooperation : Effect::unknown;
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

std::size_t alignment_of(const Variable& variable) {
  constexpr std::string_view directive = ".align";
  const std::size_t at = variable.declaration.find(directive);
  return at == std::string::npos ? 0 : std::strtoull(&variable.declaration[at + directive.size()], nullptr, 0);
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
      if (const std::size_t open = variable.name.find('<'); open != std::string::npos) {
        Family& family = scopes_[scope].families[variable.name.substr(0, open)];
        family.bytes = variable.bytes;
        family.count = integer_in(variable.name.substr(open + 1, variable.name.size() - open - 2)).value_or(UINT64_MAX);
        continue;
      }
      const std::string_view text =
          std::string_view(statement.head).substr(statement.head.rfind(variable.name), variable.name.size());
      // The arguments of a call are passed like registers.
      const bool is_register = variable.is_in("reg") || variable.is_in("param");
      add(scope, {is_register ? Name::Kind::reg : Name::Kind::variable, text, variable.bytes, 0,
                  variable.is_in("shared"), variable.is_in("local"), alignment_of(variable)});
    }
  }

  NameId resolve(std::string_view written, std::size_t innermost) {
    const std::string_view text = written.substr(0, written.find('.'));
    const std::string_view family = text.substr(0, text.find_last_not_of("0123456789") + 1);
    for (std::size_t index = innermost;; index = parent_of(index)) {
      Scope& scope = scopes_[index];
      if (const auto found = scope.names.find(text); found != scope.names.end()) return found->second;
      if (const auto found = scope.families.find(family); found != scope.families.end()) {
        const std::optional<std::uint64_t> number = integer_in(text.substr(family.size()));
        if (number && *number < found->second.count) return member_of(found->second, text, *number, index);
      }
      if (index == 0) break;
    }
    if (const auto found = scopes_.front().names.find(written); found != scopes_.front().names.end())
      return found->second;
    if (const Variable* variable = module_.find_variable(text))
      return add(0, {Name::Kind::variable, text, variable->bytes, 0, variable->is_in("shared"),
                     variable->is_in("local"), alignment_of(*variable)});
    return add(0, {written.starts_with('%') ? Name::Kind::special_register : Name::Kind::other, written});
  }

 private:
  // Such as "%r", for "%r<9>".
  struct Family {
    std::size_t bytes = 0;
    std::uint64_t count = 0;
    std::vector<std::optional<NameId>> members;  // by number
  };

  NameId member_of(Family& family, std::string_view text, std::uint64_t number, std::size_t scope) {
    constexpr std::uint64_t most_members = 1 << 20;
    const Name name{Name::Kind::reg, text, family.bytes};
    if (scope > 0 || number >= most_members) return add(scope, name);
    if (number >= family.members.size()) family.members.resize(number + 1);
    if (!family.members[number]) {
      family.members[number] = names_.size();
      names_.push_back(name);
    }
    return *family.members[number];
  }

  struct Scope {
    std::size_t parent = 0;
    std::unordered_map<std::string_view, NameId> names;
    std::map<std::string, Family, std::less<>> families;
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

bool reads_carry(const Statement& statement) {
  return statement.is("addc") || statement.is("subc") || statement.is("madc");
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
  find_users();
  loop_depths_.resize(instructions_.size() + 2);
  for (std::size_t index = 0; index < instructions_.size(); ++index) {
    const Instruction& instruction = instructions_[index];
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

  // A label may be used before it stands. Any other name hides an outer one only from its declaration on.
  std::vector<std::size_t> scope_of_statement;
  instructions_.reserve(function.body.size());
  for (std::size_t scope = 0; const Statement& statement : function.body) {
    if (statement.kind == Statement::Kind::open_scope) scope = scopes.open(scope);
    if (statement.kind == Statement::Kind::close_scope) scope = scopes.parent_of(scope);
    if (statement.kind == Statement::Kind::label)
      scopes.add(scope, {Name::Kind::label, statement.head, 0, instructions_.size()});
    if (statement.kind == Statement::Kind::instruction) instructions_.push_back({&statement});
    scope_of_statement.push_back(scope);
  }
  std::vector<std::size_t> ends;
  auto next = instructions_.begin();
  for (std::size_t index = 0; const Statement& statement : function.body) {
    const std::size_t scope = scope_of_statement[index++];
    if (statement.kind == Statement::Kind::directive) scopes.declare(scope, statement);
    if (statement.kind != Statement::Kind::instruction) continue;
    Instruction& instruction = *next++;
    instruction.effect = effect_of(statement);
    instruction.has_result = has_result(statement, instruction.effect);
    for (const std::string_view name : names_in(statement.guard)) instruction.guard = scopes.resolve(name, scope);
    for (const std::string& operand : statement.operands) {
      for (std::string_view rest = operand, name; !(name = take_name(rest)).empty();)
        names_in_operands_.push_back(scopes.resolve(name, scope));
      ends.push_back(names_in_operands_.size());
    }
  }
  operands_.reserve(ends.size());
  for (std::size_t start = 0; const std::size_t end : ends) {
    operands_.emplace_back(std::span(names_in_operands_).subspan(start, end - start));
    start = end;
  }
  for (std::span<const Operand> rest = operands_; Instruction& instruction : instructions_) {
    instruction.operands = rest.first(instruction.statement->operands.size());
    rest = rest.subspan(instruction.operands.size());
  }
}

void Flow::find_users() {
  const auto for_each_use = [&](const auto& visit) {
    for (std::size_t index = instructions_.size(); index-- > 0;) {
      if (instructions_[index].guard) visit(*instructions_[index].guard, index);
      for (const Operand operand : instructions_[index].inputs()) {
        for (const NameId name : operand) visit(name, index);
      }
    }
  };
  first_users_.resize(names_.size() + 1);
  for_each_use([&](NameId name, std::size_t) { ++first_users_[name]; });
  std::partial_sum(first_users_.begin(), first_users_.end(), first_users_.begin());
  users_.resize(first_users_.back());
  for_each_use([&](NameId name, std::size_t index) { users_[--first_users_[name]] = index; });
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
          ++definitions[name] == 1 && !instruction.guard && std::ranges::all_of(users_of(name), runs_after);
  }
}

}  // namespace lt::ptx
