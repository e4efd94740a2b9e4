#include "tuner/compile/kernel_analysis.hpp"

#include <algorithm>
#include <cstring>

#include "drivers/system/text.hpp"
#include "tuner/ptx/interleave.hpp"
#include "tuner/ptx/rewrites.hpp"

namespace lt {
namespace {

// "n", "image.pixels", or for a struct that is given as bytes, "view+8".
std::string name_at(const Argument& argument, const Type& type, std::size_t offset) {
  for (std::size_t index = 0; index < std::min(argument.fields.size(), type.fields.size()); ++index) {
    const Type& field = type.fields[index];
    if (offset >= field.offset && offset < field.offset + field.bytes)
      return argument.name + "." + name_at(argument.fields[index], field, offset - field.offset);
  }
  return argument.bytes ? fmt::format("{}+{}", argument.name, offset) : argument.name;
}

using Pointers = std::map<ptx::ParameterSlot, Pointer>;

// ptxas drops a multiplication by ±1 and an addition of -0, which changes the bits of a NaN.
bool is_identity_of_floats(const Guard& guard) {
  constexpr std::array<std::uint64_t, 4> ones{0x3c00, 0x3f80, 0x3f80'0000, 0x3ff0'0000'0000'0000};
  const std::uint64_t sign = std::uint64_t{1} << (8 * guard.bytes - 1);
  return guard.bytes > 1 && (guard.bits == sign || std::ranges::count(ones, guard.bits & ~sign) > 0);
}

std::vector<Guard> value_guards(const ptx::Flow& kernel, const Arguments& arguments, const ptx::ArgumentUse& use) {
  constexpr std::uint64_t vector_bytes = 16;
  std::vector<Guard> guards;
  for (const auto& read : ptx::slots_read_by(kernel)) {
    const ptx::ParameterSlot& slot = read.first;
    const ArgumentBytes& value = arguments.parameters.at(slot.parameter);
    Guard guard{GuardKind::equal, slot.parameter, slot.offset, read.second};
    if (guard.offset >= value.bytes.size() || guard.bytes > value.bytes.size() - guard.offset) continue;
    const auto pointer = std::ranges::find_if(value.pointers, [&](const Pointer& each) {
      return each.offset < guard.offset + guard.bytes && guard.offset < each.offset + sizeof(void*);
    });
    if (pointer != value.pointers.end()) {
      const bool is_aligned = pointer->offset == guard.offset && guard.bytes == sizeof(void*) &&
                              pointer->skip_bytes % vector_bytes == 0 && !arguments.buffers[pointer->buffer].texture;
      if (is_aligned) guards.push_back({GuardKind::aligned, guard.argument, guard.offset, guard.bytes, vector_bytes});
      continue;
    }
    std::memcpy(&guard.bits, &value.bytes[guard.offset], guard.bytes);
    if (!is_identity_of_floats(guard)) guards.push_back(guard);
    if (guard.bits % 4 == 0 && (use.addresses.contains(slot) || use.loop_counts.contains(slot)))
      guards.push_back({GuardKind::multiple, guard.argument, guard.offset, guard.bytes, 4});
  }
  return guards;
}

// A write through a pointer that was loaded from memory may reach any buffer, and no launch could check that.
std::vector<Guard> overlap_guards(const Arguments& arguments, const Pointers& pointers, const ptx::Slots& slots,
                                  const ptx::ArgumentUse& use) {
  if (use.has_untraced_write) return {};
  std::set<std::size_t> written;
  for (const ptx::ParameterSlot& slot : use.writes) written.insert(pointers.at(slot).buffer);
  ptx::Slots unwritten = slots;
  std::erase_if(unwritten, [&](const ptx::ParameterSlot& slot) { return written.contains(pointers.at(slot).buffer); });
  ptx::Slots marked;
  for (const auto& [load, sources] : use.loads) {
    if (std::ranges::includes(unwritten, sources)) marked.insert(sources.begin(), sources.end());
  }
  std::vector<Guard> guards;
  for (const auto& [slot, pointer] : marked.empty() ? Pointers() : pointers) {
    const GuardKind kind = marked.contains(slot)       ? GuardKind::read_only
                           : use.writes.contains(slot) ? GuardKind::written
                                                       : GuardKind::pointer;
    guards.push_back(
        {kind, slot.parameter, slot.offset, arguments.buffers[pointer.buffer].bytes(), pointer.skip_bytes});
  }
  return guards;
}

RewriteErrors rewrite_errors(const ptx::KernelFlows& flows, const Launch& launch) {
  if (launch.cluster || launch.cooperative) {
    const std::string why = launch.cluster ? "it runs in clusters" : "its launch is cooperative";
    return {why, why, why, why, why};
  }
  // Each old index must fit the 32 bits in which a new thread works it out.
  constexpr std::int64_t most = std::int64_t{1} << 31;
  if (launch.grid.x * launch.block.x >= most) {
    const std::string why = "its grid is too wide";
    return {why, why, why, why, why};
  }
  const std::optional<std::string> reshape = ptx::reshape_error(flows);
  return {reshape, reshape ? reshape : ptx::interleave_error(flows), ptx::coarsen_blocks_error(flows),
          ptx::merge_blocks_error(flows, launch.block), ptx::block_order_error(flows)};
}

}  // namespace

std::optional<BlockUse> block_use_of(const Code& code) {
  try {
    const ptx::Module module = ptx::parse(code.output.ptx);
    const ptx::Function* kernel = module.find(code.symbol);
    if (kernel == nullptr) return std::nullopt;
    const ptx::KernelFlows flows(module, *kernel);
    const auto [is_compiled_in, most_x] = ptx::block_limits(flows);
    return BlockUse{ptx::why_block_matters(flows), is_compiled_in, most_x};
  } catch (const Error&) {
    return std::nullopt;
  }
}

KernelAnalysis analyse_kernel(const Spec& spec, const Code& code, const Candidate& candidate) {
  Pointers pointers;
  ptx::Slots slots;
  for (std::size_t index = 0; index < candidate.arguments.parameters.size(); ++index) {
    for (const Pointer& pointer : candidate.arguments.parameters[index].pointers)
      pointers[*slots.insert({index, pointer.offset}).first] = pointer;
  }
  const auto names_of = [&](const ptx::Slots& used) {
    std::vector<std::string> names;
    for (const auto& [parameter, offset] : used) {
      const std::string name = name_at(spec.arguments.at(parameter), code.signature.parameters.at(parameter), offset);
      if (names.empty() || names.back() != name) names.push_back(name);
    }
    return names;
  };
  const auto cannot_tell = [&](const std::string& reason) {
    const std::string why = "cannot tell, since " + reason;
    return KernelAnalysis{
        .why_block_matters = why, .reads = names_of(slots), .writes = names_of(slots), .ptx_error = reason};
  };
  if (code.output.ptx.empty()) return cannot_tell("a cubin has no PTX");
  ptx::Module module;
  try {
    module = ptx::parse(code.output.ptx);
  } catch (const Error& error) {
    return cannot_tell(fmt::format("its PTX cannot be read: {}", error.what()));
  }
  const ptx::Function* kernel = module.find(code.symbol);
  if (kernel == nullptr || kernel->parameters.size() != spec.arguments.size())
    return cannot_tell("its PTX does not have the kernel");

  const ptx::KernelFlows flows(module, *kernel);
  const ptx::ArgumentUse use = ptx::argument_use(flows, slots);
  KernelAnalysis analysis{
      ptx::why_block_matters(flows),
      names_of(use.reads),
      names_of(use.writes),
      names_of(use.addresses),
      names_of(use.loop_counts),
      names_of(use.branches),
      {candidate.launch.grid, candidate.launch.shared_bytes, value_guards(flows.kernel(), candidate.arguments, use)}};
  if (!spec.kernel.rewrites.empty()) analysis.rewrite_errors = rewrite_errors(flows, candidate.launch);
  std::ranges::copy(overlap_guards(candidate.arguments, pointers, slots, use),
                    std::back_inserter(analysis.assumptions.guards));
  return analysis;
}

}  // namespace lt
