#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "drivers/system/text.hpp"
#include "tuner/ptx/rewrites.hpp"

namespace lt::ptx {
namespace {

constexpr std::array<std::int64_t Dim3::*, 3> axes{&Dim3::x, &Dim3::y, &Dim3::z};
constexpr std::string_view axis_names = "xyz";

bool is_instruction(const Statement& statement, std::string_view opcode) {
  return statement.kind == Statement::Kind::instruction && statement.opcode() == opcode;
}
bool ends_thread(const Statement& statement) {
  return is_instruction(statement, "ret") || is_instruction(statement, "exit");
}

// A statement of the function's own scope, or a whole inner scope: a call, or a piece of inline assembly.
using Unit = std::span<const Statement>;

std::vector<Unit> units_of(const Function& kernel) {
  std::vector<Unit> units;
  int depth = 0;
  for (const Statement& statement : kernel.body) {
    if (depth == 0) units.emplace_back(&statement, 0);
    units.back() = {units.back().data(), units.back().size() + 1};
    depth += statement.kind == Statement::Kind::open_scope    ? 1
             : statement.kind == Statement::Kind::close_scope ? -1
                                                              : 0;
  }
  return units;
}

// Writes a body in which one thread runs several old ones.
//
// While all of them take the same branches, their instructions are interleaved one by one. So all their loads are under
// way before the first is needed. At a branch that parts them, each goes on to its end in a copy of its own, one after
// the other. Both orders are ones that the GPU itself was free to choose.
class ThreadMerger {
 public:
  ThreadMerger(const Function& kernel, const Reshape& shape) : units_(units_of(kernel)), shape_(shape) {
    for (const Unit unit : units_) {
      if (unit.front().kind == Statement::Kind::label) labels_.insert(unit.front().head);
      for (const Variable& variable : declared_by(unit.front())) {
        if (variable.is_in("reg") || variable.is_in("local"))
          own_names_.insert(variable.name.substr(0, variable.name.find('<')));
      }
    }
  }

  std::vector<Statement> body() {
    for (int thread = 0; thread < shape_.coarsening; ++thread) declare(thread);
    for (int thread = 0; thread < shape_.coarsening; ++thread) find_indices(thread);
    if (shape_.coarsening > 1) write_interleaved();
    write("$lt_singly:");
    for (int thread = 0; thread < shape_.coarsening; ++thread) write_singly(thread);
    write("ret;");
    return std::move(body_);
  }

 private:
  template <class... Values>
  void write(fmt::format_string<Values...> format, Values&&... values) {
    std::ranges::move(parse_statements(fmt::format(format, std::forward<Values>(values)...)),
                      std::back_inserter(body_));
  }

  std::string name_in(int thread, std::string_view name, std::string_view label_suffix) const {
    const std::string_view base = name.substr(0, name.find('.'));
    if (labels_.contains(name)) return fmt::format("{}_lt{}", name, label_suffix);
    if (base == "%tid" || base == "%ctaid") return fmt::format("%lt{}_{}_{}", thread, base.substr(1), name.back());
    if (!own_names_.contains(base) && !own_names_.contains(base.substr(0, base.find_last_not_of("0123456789") + 1)))
      return std::string(name);
    return fmt::format("%lt{}_{}", thread,
                       name.starts_with('%') ? "r" + std::string(name.substr(1)) : "v" + std::string(name));
  }

  Statement copy_for(int thread, Statement statement, std::string_view label_suffix) const {
    const auto rename = [&](std::string& text) {
      text = with_names(text, [&](std::string_view name) { return name_in(thread, name, label_suffix); });
    };
    if (statement.kind == Statement::Kind::label || !declared_by(statement).empty()) rename(statement.head);
    rename(statement.guard);
    std::ranges::for_each(statement.operands, rename);
    // The threads of a warp may now be at different copies.
    if (is_instruction(statement, "bra") || is_instruction(statement, "call"))
      statement.head = replace_all(statement.head, ".uni", "");
    return statement;
  }

  static bool is_own_declaration(const Statement& statement) {
    return statement.kind == Statement::Kind::directive &&
           (statement.head.starts_with(".reg") || statement.head.starts_with(".local"));
  }

  void declare(int thread) {
    if (thread == 0)
      write(".reg .b32 %lt_index, %lt_other, %lt_resume; .reg .pred %lt_all, %lt_any; mov.u32 %lt_resume, 0;");
    write(
        ".reg .pred %lt{0}_exists; .reg .b32 %lt{0}_tid_x, %lt{0}_tid_y, %lt{0}_tid_z, %lt{0}_ctaid_x, %lt{0}_ctaid_y, "
        "%lt{0}_ctaid_z;",
        thread);
    for (const Unit unit : units_) {
      if (is_own_declaration(unit.front())) body_.push_back(copy_for(thread, unit.front(), ""));
      if (thread == 0 && !is_own_declaration(unit.front()) && !declared_by(unit.front()).empty())
        body_.push_back(unit.front());
    }
  }

  void find_indices(int thread) {
    write("setp.eq.u32 %lt{}_exists, 0, 0;", thread);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t old_axis = shape_.swaps_axes && axis < 2 ? 1 - axis : axis;
      const std::int64_t block = shape_.block.*axes[axis];
      const std::int64_t each = shape_.threads_per_thread().*axes[axis];
      const std::int64_t threads = shape_.threads().*axes[axis];
      const std::int64_t blocks = shape_.grid().*axes[axis];
      // Along x the old threads of a new one lie a block apart, so that each access stays coalesced. Along y they are
      // neighbours, which share their data.
      write("mov.u32 %lt_index, {};", blocks > 1 ? fmt::format("%ctaid.{}", axis_names[axis]) : "0");
      write("mov.u32 %lt_other, {};", block > 1 ? fmt::format("%tid.{}", axis_names[axis]) : "0");
      write("mul.lo.u32 %lt_other, %lt_other, {}; mad.lo.u32 %lt_index, %lt_index, {}, %lt_other;",
            axis == 0 ? 1 : each, block * each);
      if (each > 1) write("add.u32 %lt_index, %lt_index, {};", thread * (axis == 0 ? block : 1));
      if (blocks * block * each > threads)
        write("setp.lt.and.u32 %lt{0}_exists, %lt_index, {1}, %lt{0}_exists;", thread, threads);
      const std::int64_t old_block = shape_.old_block.*axes[old_axis];
      if (shape_.old_grid.*axes[old_axis] == 1) {
        write("mov.u32 %lt{0}_ctaid_{1}, 0; mov.u32 %lt{0}_tid_{1}, %lt_index;", thread, axis_names[old_axis]);
      } else {
        write("div.u32 %lt{0}_ctaid_{1}, %lt_index, {2}; mad.lo.s32 %lt{0}_tid_{1}, %lt{0}_ctaid_{1}, -{2}, %lt_index;",
              thread, axis_names[old_axis], old_block);
      }
    }
  }

  static bool may_part_threads(const Statement& statement) {
    return !statement.guard.empty() && (is_instruction(statement, "bra") || ends_thread(statement));
  }
  static bool is_declaration(Unit unit) { return !declared_by(unit.front()).empty(); }

  void write_interleaved() {
    // The last of them lies furthest out.
    write("@!%lt{}_exists bra $lt_singly;", shape_.coarsening - 1);
    int branch = 0;
    for (const Unit unit : units_) {
      const Statement& first = unit.front();
      if (is_declaration(unit)) continue;
      if (may_part_threads(first)) {
        const std::string predicate = first.guard.substr(first.guard.starts_with('!') ? 1 : 0);
        write("mov.pred %lt_all, {0}; mov.pred %lt_any, {0};", name_in(0, predicate, ""));
        for (int thread = 1; thread < shape_.coarsening; ++thread)
          write("and.pred %lt_all, %lt_all, {0}; or.pred %lt_any, %lt_any, {0};", name_in(thread, predicate, ""));
        write("xor.pred %lt_any, %lt_any, %lt_all; @%lt_any bra $lt_part_{};", ++branch);
      }
      const bool is_common = first.kind == Statement::Kind::label || first.kind == Statement::Kind::directive ||
                             is_instruction(first, "bra") || ends_thread(first);
      for (int thread = 0; thread < (is_common ? 1 : shape_.coarsening); ++thread) {
        for (const Statement& statement : unit) body_.push_back(copy_for(thread, statement, ""));
      }
    }
    write("ret;");
    for (int each = 1; each <= branch; ++each) write("$lt_part_{0}: mov.u32 %lt_resume, {0}; bra $lt_singly;", each);
  }

  void write_singly(int thread) {
    const std::string suffix = std::to_string(thread);
    write("@!%lt{0}_exists bra $lt_end_{0};", thread);
    const auto branches = shape_.coarsening > 1
                              ? std::ranges::count_if(units_, may_part_threads,
                                                      [](Unit unit) -> const Statement& { return unit.front(); })
                              : 0;
    for (int branch = 1; branch <= branches; ++branch)
      write("setp.eq.u32 %lt_any, %lt_resume, {1}; @%lt_any bra $lt_resume_{0}_{1};", thread, branch);
    for (int branch = 0; const Unit unit : units_) {
      if (is_declaration(unit)) continue;
      if (may_part_threads(unit.front())) write("$lt_resume_{}_{}:", thread, ++branch);
      for (const Statement& statement : unit) {
        Statement& copy = body_.emplace_back(copy_for(thread, statement, suffix));
        if (ends_thread(copy)) copy = {.head = "bra", .guard = copy.guard, .operands = {"$lt_end_" + suffix}};
      }
    }
    write("$lt_end_{}:", thread);
  }

  std::vector<Unit> units_;
  const Reshape& shape_;
  std::set<std::string, std::less<>> labels_;
  std::set<std::string, std::less<>> own_names_;  // the registers, their families and the local variables
  std::vector<Statement> body_;
};

// Whether a unit can be repeated for each old thread without any of them leaving it half way.
bool can_repeat(Unit unit) {
  std::set<std::string_view> labels;
  for (const Statement& statement : unit) {
    if (statement.kind == Statement::Kind::label) labels.insert(statement.head);
  }
  const auto leaves = [&](const Statement& statement) {
    return ends_thread(statement) || (is_instruction(statement, "bra") &&
                                      (statement.operands.empty() || !labels.contains(statement.operands.front())));
  };
  return unit.size() == 1 || std::ranges::none_of(unit, leaves);
}

// There is one carry flag, so a chain of additions must stay within a unit.
bool keeps_its_carry(Unit unit) {
  bool has_carry = false;
  for (const Statement& statement : unit) {
    if (!has_carry &&
        (is_instruction(statement, "addc") || is_instruction(statement, "subc") || is_instruction(statement, "madc")))
      return false;
    has_carry |= statement.kind == Statement::Kind::instruction && statement.has_modifier("cc");
  }
  return true;
}

}  // namespace

Dim3 Reshape::threads() const {
  const Dim3 old{old_grid.x * old_block.x, old_grid.y * old_block.y, old_grid.z * old_block.z};
  return swaps_axes ? Dim3{old.y, old.x, old.z} : old;
}

Dim3 Reshape::threads_per_thread() const {
  return threads().y >= block.y * coarsening && threads().y > 1 ? Dim3{1, coarsening} : Dim3{coarsening};
}

Dim3 Reshape::grid() const {
  Dim3 blocks;
  for (const auto axis : axes) {
    const std::int64_t covered = block.*axis * threads_per_thread().*axis;
    blocks.*axis = (threads().*axis + covered - 1) / covered;
  }
  return blocks;
}

std::optional<std::string> reshape_error(const Module& module, const Function& kernel, bool coarsens) {
  if (auto why = why_threads_cooperate(module, kernel)) return why;
  for (const Function* function : with_callees(module, kernel)) {
    const Flow flow(module, *function);
    const auto is_special = [](const Name& name) { return name.kind == Name::Kind::special_register; };
    if (function != &kernel && std::ranges::any_of(flow.names(), is_special))
      return "a function that it calls reads the thread's position";
    for (const Statement& statement : function->body) {
      if (is_instruction(statement, "brx")) return "it has a jump table";
      if (function != &kernel && is_instruction(statement, "exit")) return "a function that it calls ends the thread";
      const bool reads_extent = std::ranges::any_of(statement.operands, [](const std::string& text) {
        return text.find("%ntid") != std::string::npos || text.find("%nctaid") != std::string::npos;
      });
      if (reads_extent && (statement.operands.size() != 2 || !statement.operands[1].starts_with('%')))
        return "it reads blockDim or gridDim in an unusual way";
    }
  }
  const std::vector<Unit> units = units_of(kernel);
  if (coarsens && !(std::ranges::all_of(units, can_repeat) && std::ranges::all_of(units, keeps_its_carry)))
    return "its inline assembly cannot be interleaved";
  return std::nullopt;
}

void reshape(Function& kernel, const Reshape& shape) {
  specialise_grid(kernel, shape.old_grid);
  specialise_block(kernel, shape.old_block);
  kernel.body = ThreadMerger(kernel, shape).body();
  // A bound on the registers was meant for the old block.
  kernel.directives = fmt::format(".reqntid {}, {}, {}", shape.block.x, shape.block.y, shape.block.z);
}

}  // namespace lt::ptx
