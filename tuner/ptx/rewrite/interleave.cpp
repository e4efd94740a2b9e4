#include "tuner/ptx/rewrite/interleave.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <bit>
#include <ranges>
#include <set>

#include "drivers/system/text.hpp"

namespace lt::ptx {
namespace {

bool ends_thread(const Statement& statement) { return statement.is("ret") || statement.is("exit"); }

// A statement of the function's own scope, or a whole inner scope: a call, or a piece of inline assembly.
struct Unit {
  std::span<const Statement> statements;
  std::size_t position = 0;  // of its first instruction, or of the next

  const Statement& first() const { return statements.front(); }
  bool has_code() const { return std::ranges::count(statements, Statement::Kind::instruction, &Statement::kind) > 0; }
};

std::vector<Unit> units_of(const Function& kernel) {
  std::vector<Unit> units;
  int depth = 0;
  for (std::size_t position = 0; const Statement& statement : kernel.body) {
    if (depth == 0) units.push_back({{&statement, 0}, position});
    std::span<const Statement>& statements = units.back().statements;
    statements = {statements.data(), statements.size() + 1};
    if (statement.kind == Statement::Kind::instruction) ++position;
    if (statement.kind == Statement::Kind::open_scope) ++depth;
    if (statement.kind == Statement::Kind::close_scope) --depth;
  }
  return units;
}

// While all copies take the same branches, their instructions are interleaved one by one. So all their loads are under
// way before the first is needed. At a branch that parts them, each goes on alone to the end of a region, one after the
// other, and there they join again. Both orders are ones that the GPU itself was free to choose.
class Interleaver {
 public:
  Interleaver(const Flow& flow, int copies)
      : flow_(flow), units_(units_of(flow.function())), copies_(copies), end_(flow.instructions().size()) {
    for (const Unit& unit : units_) {
      if (unit.first().kind == Statement::Kind::label) labels_.insert(unit.first().head);
      for (const Variable& variable : declared_by(unit.first())) {
        if (is_own_declaration(unit.first())) own_names_.insert(variable.name.substr(0, variable.name.find('<')));
      }
    }
    choose_regions(regions_that_part_copies(flow, [](const Name& name) { return name.text == copy_register; }));
    std::vector<BranchRegion> extents = inner_regions_;
    std::ranges::transform(regions_, std::back_inserter(extents), &Region::extent);
    strides_ = strides_of(flow, copies, extents);
  }

  std::vector<Statement> body() {
    declare();
    write_interleaved();
    for (std::size_t region = 0; region < regions_.size(); ++region) write_singly(region);
    return std::move(body_);
  }

 private:
  struct Region {
    BranchRegion extent;
    std::vector<std::size_t> branches;  // that lead into it
  };

  // The copies should join again soon, but code for each nested region would be too much. So a branch leads into the
  // outermost of the short regions around it, or if its own is long, of all.
  void choose_regions(std::vector<BranchRegion> all) {
    const auto is_short = [&](const BranchRegion& region) { return region.size <= end_ / 3; };
    std::ranges::stable_sort(all, std::greater(), &BranchRegion::size);
    std::set<std::size_t> own_branches;
    for (const Unit& unit : units_) {
      if ((unit.first().is("bra") || ends_thread(unit.first())) && !names_in(unit.first().guard).empty())
        own_branches.insert(unit.position);
    }
    for (const BranchRegion& own : all) {
      if (!own_branches.contains(own.branch)) {
        if (flow_.instructions()[own.branch].statement->is("bra")) inner_regions_.push_back(own);
        continue;
      }
      auto outer = std::ranges::find_if(regions_, [&](const Region& region) {
        return region.extent.contains[own.branch] && is_short(region.extent) == is_short(own);
      });
      if (outer == regions_.end()) outer = regions_.insert(outer, {own});
      outer->branches.push_back(own.branch);
      parting_branches_.insert(own.branch);
    }
  }

  template <class... Values>
  void write(fmt::format_string<Values...> format, Values&&... values) {
    std::ranges::move(parse_statements(fmt::format(format, std::forward<Values>(values)...)),
                      std::back_inserter(body_));
  }

  std::string name_in(int copy, std::string_view name, std::string_view label_suffix = "") const {
    const std::string_view base = name.substr(0, name.find('.'));
    if (name == copy_register) return std::to_string(copy);
    if (labels_.contains(name)) return fmt::format("{}_lt{}", name, label_suffix);
    if (!own_names_.contains(base) && !own_names_.contains(base.substr(0, base.find_last_not_of("0123456789") + 1)))
      return std::string(name);
    return fmt::format("%lt{}_{}", copy,
                       name.starts_with('%') ? "r" + std::string(name.substr(1)) : "v" + std::string(name));
  }

  Statement copy_for(int copy, Statement statement, std::string_view label_suffix = "") const {
    const auto rename = [&](std::string& text) {
      text = with_names(text, [&](std::string_view name) { return name_in(copy, name, label_suffix); });
    };
    if (statement.kind == Statement::Kind::label || !declared_by(statement).empty()) rename(statement.head);
    rename(statement.guard);
    std::ranges::for_each(statement.operands, rename);
    // The threads of a warp may now be at different copies.
    if (statement.is("bra") || statement.is("call")) statement.head = replace_all(statement.head, ".uni", "");
    return statement;
  }

  static bool is_own_declaration(const Statement& statement) {
    return statement.head.starts_with(".reg") || statement.head.starts_with(".local");
  }

  void declare() {
    write(".reg .b32 %lt_resume; .reg .pred %lt_all, %lt_any;");
    for (const Unit& unit : units_) {
      if (declared_by(unit.first()).empty()) continue;
      if (!is_own_declaration(unit.first())) body_.push_back(unit.first());
      for (int copy = 0; copy < copies_ && is_own_declaration(unit.first()); ++copy)
        body_.push_back(copy_for(copy, unit.first()));
    }
    std::erase_if(units_, [](const Unit& unit) { return !declared_by(unit.first()).empty(); });
  }

  // Whether it serves all copies at once.
  static bool is_common(const Statement& statement) {
    const bool is_whole_barrier = (statement.is("bar") || statement.is("barrier")) && statement.guard.empty() &&
                                  statement.operands.size() == 1 && integer_in(statement.operands.front());
    return statement.kind == Statement::Kind::label || statement.kind == Statement::Kind::directive ||
           statement.is("bra") || ends_thread(statement) || is_whole_barrier;
  }

  void write_test_for_parting(const Unit& branch) {
    const std::string_view predicate = names_in(branch.first().guard).front();
    write("mov.pred %lt_all, {0}; mov.pred %lt_any, {0};", name_in(0, predicate));
    for (int copy = 1; copy < copies_; ++copy)
      write("and.pred %lt_all, %lt_all, {0}; or.pred %lt_any, %lt_any, {0};", name_in(copy, predicate));
    write("xor.pred %lt_any, %lt_any, %lt_all; @%lt_any bra $lt_part_{};", branch.position);
  }

  // Empty unless the copies access neighbouring numbers, from an address that is aligned for a vector.
  std::vector<Statement> as_vector_accesses(const Unit& unit) const {
    const Statement& access = unit.first();
    const bool is_load = access.is_plain_global("ld");
    if ((!is_load && !access.is_plain_global("st")) || !access.guard.empty() || access.operands.size() != 2) return {};
    const std::size_t place = is_load ? 1 : 0;
    const std::string& data = access.operands[1 - place];
    const std::optional<Address> address = address_in(access.operands[place]);
    if (!address || data.starts_with('{')) return {};
    const std::optional<Stride>& stride = strides_[flow_.instructions()[unit.position].operands[place].front()];
    const std::size_t bytes = bytes_of_type(access.type());
    const int lanes = bytes > 4 || copies_ % 4 != 0 ? 2 : 4;
    const std::size_t vector_bytes = static_cast<std::size_t>(lanes) * bytes;
    if (!stride || bytes == 0 || bytes > 8 || stride->step != bytes || copies_ % lanes != 0 ||
        stride->zero_bits < std::countr_zero(vector_bytes) || address->offset % vector_bytes != 0 ||
        data == address->base)
      return {};
    std::vector<Statement> vectors;
    for (int first = 0; first < copies_; first += lanes) {
      Statement& vector = vectors.emplace_back(access);
      vector.head.insert(vector.head.rfind('.'), fmt::format(".v{}", lanes));
      vector.operands[place] =
          fmt::format("[{}+{}]", name_in(0, address->base),
                      static_cast<std::int64_t>(address->offset + static_cast<std::size_t>(first) * bytes));
      vector.operands[1 - place] =
          "{" + join(std::views::iota(first, first + lanes), ", ", [&](int copy) { return name_in(copy, data); }) + "}";
    }
    return vectors;
  }

  void write_interleaved() {
    std::set<std::size_t> joins;
    for (const Region& region : regions_) joins.insert(region.extent.join);
    for (const Unit& unit : units_) {
      if (unit.position < end_ && joins.erase(unit.position) > 0) write("$lt_join_{}:", unit.position);
      if (unit.has_code() && parting_branches_.contains(unit.position)) write_test_for_parting(unit);
      if (const std::vector<Statement> vectors = as_vector_accesses(unit); !vectors.empty()) {
        body_.insert(body_.end(), vectors.begin(), vectors.end());
        continue;
      }
      for (int copy = 0; copy < (is_common(unit.first()) ? 1 : copies_); ++copy) {
        for (const Statement& statement : unit.statements) body_.push_back(copy_for(copy, statement));
      }
    }
    write("$lt_join_{}: ret;", end_);
  }

  void write_singly(std::size_t index) {
    const auto& [extent, branches] = regions_[index];
    for (const std::size_t branch : branches)
      write("$lt_part_{0}: mov.u32 %lt_resume, {0}; bra $lt_region_{1};", branch, index);
    write("$lt_region_{}:", index);
    for (int copy = 0; copy < copies_; ++copy) {
      const std::string suffix = fmt::format("{}_{}", index, copy);
      for (const std::size_t branch : std::span(branches).subspan(1))
        write("setp.eq.u32 %lt_any, %lt_resume, {1}; @%lt_any bra $lt_resume_{0}_{1};", suffix, branch);
      write("bra $lt_resume_{}_{};", suffix, branches.front());
      for (const Unit& unit : units_) write_alone(unit, regions_[index], copy, suffix);
      write("$lt_end_{}:", suffix);
    }
    write("bra $lt_join_{};", extent.join);
  }

  void write_alone(const Unit& unit, const Region& region, int copy, const std::string& suffix) {
    const bool is_at_join = unit.position == region.extent.join;
    if (!is_at_join && (unit.position == end_ || !region.extent.contains[unit.position])) return;
    if (is_at_join && unit.has_code()) return write("bra $lt_end_{};", suffix);
    if (unit.has_code() && std::ranges::count(region.branches, unit.position) > 0)
      write("$lt_resume_{}_{}:", suffix, unit.position);
    for (const Statement& statement : unit.statements) {
      Statement& own = body_.emplace_back(copy_for(copy, statement, suffix));
      if (ends_thread(own)) own = {.head = "bra", .guard = own.guard, .operands = {"$lt_end_" + suffix}};
    }
  }

  const Flow& flow_;
  std::vector<Unit> units_;
  int copies_;
  std::size_t end_;
  std::set<std::string, std::less<>> labels_;
  std::set<std::string, std::less<>> own_names_;  // the registers, their families and the local variables
  std::vector<Region> regions_;
  std::vector<BranchRegion> inner_regions_;  // of the branches within a unit, which each copy takes by itself
  std::set<std::size_t> parting_branches_;
  std::vector<std::optional<Stride>> strides_;
  std::vector<Statement> body_;
};

// Whether a unit can be repeated for each copy without any of them leaving it half way.
bool can_repeat(const Unit& unit) {
  std::set<std::string_view> labels;
  for (const Statement& statement : unit.statements) {
    if (statement.kind == Statement::Kind::label) labels.insert(statement.head);
  }
  const auto leaves = [&](const Statement& statement) {
    return ends_thread(statement) ||
           (statement.is("bra") && (statement.operands.empty() || !labels.contains(statement.operands.front())));
  };
  return unit.statements.size() == 1 || std::ranges::none_of(unit.statements, leaves);
}

// There is one carry flag, so a chain of additions must stay within a unit.
bool keeps_its_carry(const Unit& unit) {
  bool has_carry = false;
  for (const Statement& statement : unit.statements) {
    if (!has_carry && reads_carry(statement)) return false;
    has_carry |= statement.kind == Statement::Kind::instruction && statement.has_modifier("cc");
  }
  return true;
}

}  // namespace

std::vector<BranchRegion> regions_that_part_copies(const Flow& kernel,
                                                   const std::function<bool(const Name&)>& differs) {
  // Memory that a launch may write holds something else for each copy. So does a local variable, whose address differs.
  return divergent_regions(
      kernel, [&](const Name& name) { return differs(name) || (name.kind == Name::Kind::variable && name.is_local); },
      [](const Instruction& instruction) {
        return instruction.effect != Effect::none && !reads_constant_memory(instruction);
      });
}

std::optional<std::string> interleave_error(const KernelFlows& flows) {
  constexpr std::size_t most_instructions = 4000;
  if (flows.kernel().instructions().size() > most_instructions)
    return fmt::format("it has over {} instructions", most_instructions);
  for (const Flow& flow : flows.functions) {
    for (const Statement& statement : flow.function().body) {
      if (statement.is("brx")) return "it has a jump table";
      if (&flow != &flows.kernel() && statement.is("exit")) return "a function that it calls ends the thread";
    }
  }
  const std::vector<Unit> units = units_of(flows.kernel().function());
  if (!std::ranges::all_of(units, can_repeat) || !std::ranges::all_of(units, keeps_its_carry))
    return "its inline assembly cannot be interleaved";
  if (std::ranges::any_of(units, [](const Unit& unit) { return unit.first().head.starts_with(".param"); }))
    return "the arguments of a call have no scope of their own";
  return std::nullopt;
}

void interleave(const Module& module, Function& kernel, int copies) {
  kernel.body = Interleaver(Flow(module, kernel), copies).body();
}

}  // namespace lt::ptx
