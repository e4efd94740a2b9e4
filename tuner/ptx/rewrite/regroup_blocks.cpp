#include <algorithm>
#include <utility>

#include "tuner/ptx/rewrite/interleave.hpp"
#include "tuner/ptx/rewrite/prologue.hpp"
#include "tuner/ptx/rewrite/rewrites.hpp"

namespace lt::ptx {
namespace {

constexpr std::int64_t warp_size = 32;

std::int64_t rounded_up(std::int64_t number, std::int64_t step) { return (number + step - 1) / step * step; }

// Of each old block's share of an array, which so keeps its banks.
std::int64_t shared_alignment(std::int64_t bytes) { return bytes > 64 ? 128 : 16; }
std::int64_t shared_stride(std::int64_t bytes) { return rounded_up(bytes, shared_alignment(bytes)); }

bool is_block_barrier(const Statement& statement) {
  return (statement.is("bar") || statement.is("barrier")) && !statement.has_modifier("warp");
}

// Where it names the barrier: after the result of a reduction.
std::size_t barrier_operand(const Statement& barrier) { return barrier.has_modifier("red") ? 1 : 0; }

// As __syncthreads and its variants are.
bool is_for_whole_block(const Statement& barrier) {
  const std::size_t at = barrier_operand(barrier);
  return barrier.operands.size() == 2 * at + 1 && barrier.operands[at] == "0" && barrier.guard.empty();
}

std::optional<std::string> function_error(const Flow& flow, bool is_callee) {
  std::set<std::string_view> arrays;
  for (const Name& name : flow.names()) {
    if (!name.is_shared) continue;
    if (!arrays.insert(name.text).second) return "two of its shared arrays have one name";
    if (is_callee) return "a function that it calls has shared memory";
    if (std::cmp_greater(name.alignment_bytes, shared_alignment(static_cast<std::int64_t>(name.bytes))))
      return fmt::format("its shared memory is aligned to {} bytes", name.alignment_bytes);
  }
  for (const Instruction& instruction : flow.instructions()) {
    const Statement& statement = *instruction.statement;
    if (is_callee && (instruction.effect == Effect::cooperation || statement.is("exit")))
      return fmt::format("a function that it calls has {}", statement.head);
    if (statement.is("mbarrier") || (is_block_barrier(statement) && !is_for_whole_block(statement)))
      return "it has barriers for parts of a block";
  }
  return std::nullopt;
}

std::optional<std::string> regroup_error(const KernelFlows& flows) {
  constexpr std::size_t most_instructions = 20'000;
  if (flows.kernel().instructions().size() > most_instructions)
    return fmt::format("it has over {} instructions", most_instructions);
  if (auto why = why_blocks_cooperate(flows)) return why;
  if (auto why = prologue_error(flows)) return why;
  for (const Flow& flow : flows.functions) {
    if (auto why = function_error(flow, &flow != &flows.kernel())) return why;
  }
  return std::nullopt;
}

// Gives each of `count` old blocks its own shared arrays. The register `part` holds the number of the thread's.
void split_shared_memory(const Module& module, Function& kernel, std::int64_t dynamic_bytes, int count,
                         const std::string& part, Prologue& prologue) {
  std::map<std::string, std::string, std::less<>> wide_addresses;
  const Flow flow(module, kernel);
  for (NameId id = 0; const Name& name : flow.names()) {
    if (flow.users_of(id++).empty() || !name.is_shared) continue;
    const std::int64_t stride = shared_stride(name.bytes > 0 ? static_cast<std::int64_t>(name.bytes) : dynamic_bytes);
    const std::string array = name.bytes > 0 ? fmt::format("lt_shared_{}", id) : std::string(name.text);
    if (name.bytes > 0)
      prologue.declare(fmt::format(".shared .align {} .b8 {}[{}]", shared_alignment(stride), array, stride * count));
    const std::string address = prologue.multiply_add(part, stride, prologue.read(array));
    prologue.replace(std::string(name.text), address);
    wide_addresses[std::string(name.text)] = prologue.compute("b64", "cvt.u64.u32", address);
  }
  for (Statement& statement : kernel.body) {
    if (statement.operands.size() != 2 || bytes_of_type(statement.type()) != 8) continue;
    if (const auto found = wide_addresses.find(statement.operands[1]); found != wide_addresses.end())
      statement.operands[1] = found->second;
  }
  std::erase_if(kernel.body, [](const Statement& statement) { return statement.head.starts_with(".shared"); });
}

// A barrier that is named by a register would cost the block all 16.
void split_barriers(Function& kernel, std::int64_t threads, int count, const std::string& part, Prologue& prologue) {
  std::vector<std::string> is_part(static_cast<std::size_t>(count));
  for (std::size_t number = 0; number < is_part.size(); ++number)
    is_part[number] = prologue.compute("pred", "setp.eq.u32", part, number);
  Replacements replacements;
  for (const Statement& statement : kernel.body) {
    if (!is_block_barrier(statement)) continue;
    if (threads == warp_size && !statement.has_modifier("red")) {
      replacements[&statement] = {{.head = "bar.warp.sync", .operands = {"-1"}}};
      continue;
    }
    for (std::size_t number = 0; number < is_part.size(); ++number) {
      Statement& own = replacements[&statement].emplace_back(statement);
      own.guard = is_part[number];
      const auto name = own.operands.begin() + static_cast<std::ptrdiff_t>(barrier_operand(own));
      *name = std::to_string(threads);
      own.operands.insert(name, std::to_string(number));
    }
  }
  replace_statements(kernel, replacements);
}

std::size_t merged_axis(const Dim3& grid) { return grid.x > 1 ? 0 : 1; }

// Blocks that are neighbours along y most often read the same data.
std::size_t coarsened_axis(const Dim3& grid, int count) { return grid.y % count == 0 ? 1 : 0; }

bool is_vector(const Name& name, std::string_view vector) {
  return name.kind == Name::Kind::special_register && name.text.starts_with(vector);
}

}  // namespace

std::optional<std::string> merge_blocks_error(const KernelFlows& flows, const Dim3& block) {
  if (auto why = regroup_error(flows)) return why;
  if (block.volume() <= warp_size) return std::nullopt;
  // A barrier for the whole block stops counting the warps that have ended, and one for a number of threads does not.
  const std::vector<BranchRegion> regions = divergent_regions(
      flows.kernel(),
      [](const Name& name) { return is_vector(name, "%tid") || is_vector(name, "%lane") || name.is_local; },
      [](const Instruction& instruction) {
        const Statement& statement = *instruction.statement;
        return instruction.effect != Effect::none && instruction.effect != Effect::load && !is_block_barrier(statement);
      });
  const auto is_barrier = [](const Instruction& instruction) { return is_block_barrier(*instruction.statement); };
  if (find_in(flows.kernel(), regions, is_barrier) != nullptr) return "some threads of a block may skip a barrier";
  return std::nullopt;
}

Launch merged_launch(Launch launch, int count) {
  std::int64_t& blocks = launch.grid.*axes[merged_axis(launch.grid)];
  blocks = rounded_up(blocks, count) / count;
  launch.block = {rounded_up(launch.block.volume(), warp_size), count};
  launch.shared_bytes = count * shared_stride(launch.shared_bytes);
  return launch;
}

void merge_blocks(const Module& module, Function& kernel, const Launch& launch, int count) {
  const Dim3& block = launch.block;
  const Launch merged = merged_launch(launch, count);
  const std::size_t axis = merged_axis(launch.grid);
  specialise_grid(kernel, launch.grid);
  specialise_block(kernel, block);
  Prologue prologue("merge");
  const std::string part = prologue.read("%tid.y");
  const std::string thread = prologue.read("%tid.x");
  const std::string old_block = prologue.multiply_add(prologue.read(component("%ctaid", axis)), count, part);
  if (launch.grid.*axes[axis] % count != 0) prologue.end_thread_from(old_block, launch.grid.*axes[axis]);
  if (merged.block.x > block.volume()) prologue.end_thread_from(thread, block.volume());
  const auto [row, x] =
      block.volume() > block.x ? prologue.divide(thread, block.x) : std::pair(prologue.read("0"), thread);
  const auto [z, y] = prologue.divide(row, block.y);
  prologue.replace(component("%ctaid", axis), old_block);
  prologue.replace("%tid.x", x);
  prologue.replace("%tid.y", y);
  prologue.replace("%tid.z", z);
  split_shared_memory(module, kernel, launch.shared_bytes, count, part, prologue);
  split_barriers(kernel, merged.block.x, count, part, prologue);
  prologue.add_to(kernel);
  require_block(kernel, merged.block);
}

std::optional<std::string> coarsen_blocks_error(const KernelFlows& flows) {
  if (auto why = regroup_error(flows)) return why;
  if (auto why = interleave_error(flows)) return why;
  const Flow& kernel = flows.kernel();
  for (const Instruction& instruction : kernel.instructions()) {
    const Statement& statement = *instruction.statement;
    if (statement.is("activemask") || statement.is("cp")) return fmt::format("it has {}", statement.head);
  }
  const auto meets_others = [](const Instruction& instruction) {
    const auto has = [&](const char* modifier) { return instruction.statement->has_modifier(modifier); };
    return instruction.effect == Effect::cooperation ||
           std::ranges::any_of(std::array{"volatile", "cas", "exch", "acquire"}, has) ||
           (instruction.effect == Effect::load && has("relaxed"));
  };
  const auto differs = [](const Name& name) { return is_vector(name, "%ctaid") || name.is_shared; };
  if (const Instruction* found = find_in(kernel, regions_that_part_copies(kernel, differs), meets_others))
    return fmt::format("blocks may differ in how often they run {}", found->statement->head);
  return std::nullopt;
}

Launch coarsened_launch(Launch launch, int count) {
  launch.grid.*axes[coarsened_axis(launch.grid, count)] /= count;
  launch.shared_bytes = count * shared_stride(launch.shared_bytes);
  return launch;
}

void coarsen_blocks(const Module& module, Function& kernel, const Launch& launch, int count) {
  specialise_grid(kernel, launch.grid);
  specialise_block(kernel, launch.block);
  Prologue prologue("coarsen");
  const std::string part = prologue.read(copy_register);
  const std::string index = component("%ctaid", coarsened_axis(launch.grid, count));
  prologue.replace(index, prologue.multiply_add(prologue.read(index), count, part));
  split_shared_memory(module, kernel, launch.shared_bytes, count, part, prologue);
  prologue.add_to(kernel);
  interleave(module, kernel, count);
  require_block(kernel, launch.block);
}

}  // namespace lt::ptx
