#include "tuner/compile/kernel_analysis.hpp"

#include <algorithm>
#include <cstring>

#include "drivers/system/text.hpp"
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

std::vector<Guard> equality_guards(const ptx::Module& module, ptx::Function kernel, const Arguments& arguments) {
  std::map<std::pair<ptx::ParameterSlot, std::size_t>, Guard> guards;
  ptx::specialise_arguments(module, kernel, [&](const ptx::ParameterSlot& slot, std::size_t bytes) {
    const ArgumentBytes& value = arguments.parameters.at(slot.parameter);
    const auto overlaps = [&](const Pointer& pointer) {
      return pointer.offset < slot.offset + bytes && slot.offset < pointer.offset + sizeof(void*);
    };
    if (slot.offset < value.bytes.size() && bytes <= value.bytes.size() - slot.offset &&
        std::ranges::none_of(value.pointers, overlaps)) {
      Guard& guard = guards[{slot, bytes}] = {GuardKind::equal, slot.parameter, slot.offset, bytes};
      std::memcpy(&guard.bits, &value.bytes[slot.offset], bytes);
      if (is_identity_of_floats(guard)) guards.erase({slot, bytes});
    }
    return std::optional<std::uint64_t>();
  });
  std::vector<Guard> all;
  all.reserve(guards.size());
  for (const auto& [place, guard] : guards) all.push_back(guard);
  return all;
}

// A write through a pointer that was loaded from memory may reach any buffer, and no launch could check that.
std::vector<Guard> overlap_guards(const ptx::Module& module, ptx::Function kernel, const Arguments& arguments,
                                  const Pointers& pointers, const ptx::Slots& slots, const ptx::ArgumentUse& use) {
  if (use.has_untraced_write) return {};
  std::set<std::size_t> written;
  for (const ptx::ParameterSlot& slot : use.writes) written.insert(pointers.at(slot).buffer);
  ptx::Slots unwritten = slots;
  std::erase_if(unwritten, [&](const ptx::ParameterSlot& slot) { return written.contains(pointers.at(slot).buffer); });
  const ptx::Slots marked = ptx::mark_read_only(module, kernel, slots, unwritten);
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

}  // namespace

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

  const ptx::ArgumentUse use = ptx::argument_use(module, *kernel, slots);
  KernelAnalysis analysis{ptx::why_block_matters(module, *kernel),
                          ptx::reshape_error(module, *kernel, false),
                          ptx::reshape_error(module, *kernel, true),
                          names_of(use.reads),
                          names_of(use.writes),
                          names_of(use.addresses),
                          names_of(use.loop_counts),
                          names_of(use.branches),
                          {candidate.launch.grid, equality_guards(module, *kernel, candidate.arguments)}};
  std::ranges::copy(overlap_guards(module, *kernel, candidate.arguments, pointers, slots, use),
                    std::back_inserter(analysis.assumptions.guards));
  return analysis;
}

}  // namespace lt
