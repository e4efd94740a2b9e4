#include "tuner/model/spec/stored_pointers.hpp"

#include <algorithm>
#include <utility>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr std::int64_t stored_pointer_bytes = 8;

// So that no sum or product below overflows.
constexpr std::int64_t max_pointer_reach = std::int64_t{1} << 50;

std::int64_t last_step(std::int64_t count, std::int64_t step) { return std::max<std::int64_t>(count - 1, 0) * step; }

StoredPointers evaluate_pointers(const StoredPointersRule& rule, const Bindings& scope, std::int64_t first_free) {
  const auto number = [&](std::string_view key, const std::optional<Expression>& given, std::int64_t usual) {
    const std::int64_t value = given ? given->integer(scope) : usual;
    if (given && (value < 0 || value > max_pointer_reach)) refuse(given->location(), "'{}' cannot be {}", key, value);
    return value;
  };
  StoredPointers pointers{.into = rule.into,
                          .at_byte = number("at_byte", rule.at_byte, first_free),
                          .skip_bytes = number("skip_bytes", rule.skip_bytes, 0),
                          .count = number("count", rule.count, 1),
                          .every_bytes = number("every_bytes", rule.every_bytes, stored_pointer_bytes),
                          .stride_bytes = number("stride_bytes", rule.stride_bytes, 0)};
  if (pointers.at_byte % stored_pointer_bytes != 0 || pointers.every_bytes % stored_pointer_bytes != 0 ||
      pointers.every_bytes == 0) {
    refuse(rule.location, "pointers lie at multiples of 8 bytes, but at_byte is {} and every_bytes is {}",
           pointers.at_byte, pointers.every_bytes);
  }
  if (pointers.count > max_pointer_reach / std::max(pointers.every_bytes, pointers.stride_bytes))
    refuse(rule.location, "these pointers reach further than any GPU's memory");
  return pointers;
}

void check_stored_pointers(const Argument& argument, const Buffer& holder, const std::vector<Buffer>& buffers) {
  if (std::cmp_greater(end_of(holder.pointers), holder.bytes())) {
    refuse(argument.location, "the pointers in '{}' end at byte {}, but it has {}", holder.name,
           end_of(holder.pointers), counted(holder.bytes(), "byte"));
  }
  for (std::size_t index = 0; index < holder.pointers.size(); ++index) {
    const StoredPointers& pointers = holder.pointers[index];
    const Location& location = argument.stored_pointers[index].location;
    const auto target = std::ranges::find(buffers, pointers.into, &Buffer::name);
    if (target == buffers.end()) refuse(location, "'{}' is an empty struct, not a buffer", pointers.into);
    const std::int64_t furthest = pointers.skip_bytes + last_step(pointers.count, pointers.stride_bytes);
    if (std::cmp_greater(furthest, target->bytes())) {
      refuse(location, "a pointer in '{}' skips {} bytes, but '{}' has {}", holder.name, furthest, pointers.into,
             counted(target->bytes(), "byte"));
    }
  }
}

}  // namespace

std::vector<StoredPointers> stored_pointers_of(const Bindings& scope, const ArgumentBinding& binding) {
  std::vector<StoredPointers> all;
  std::int64_t first_free = 0;
  for (const StoredPointersRule& rule : binding.argument.stored_pointers) {
    all.push_back(evaluate_pointers(rule, scope, first_free));
    first_free = std::max(first_free, end_of({all.back()}));
  }
  return all;
}

std::int64_t end_of(const std::vector<StoredPointers>& pointers) {
  std::int64_t end = 0;
  for (const StoredPointers& some : pointers) {
    if (some.count > 0)
      end = std::max(end, some.at_byte + last_step(some.count, some.every_bytes) + stored_pointer_bytes);
  }
  return end;
}

void check_addresses(const Spec& spec, const std::vector<Buffer>& buffers) {
  std::vector<const Buffer*> placed;
  if (std::ranges::all_of(buffers, [](const Buffer& buffer) { return buffer.pointers.empty() && !buffer.address; }))
    return;
  const std::vector<NamedArgument> arguments = all_arguments(spec);
  const auto argument_of = [&](const Buffer& buffer) -> const Argument& {
    return *std::ranges::find(arguments, buffer.name, &NamedArgument::name)->argument;
  };
  for (const Buffer& buffer : buffers) {
    if (!buffer.pointers.empty()) check_stored_pointers(argument_of(buffer), buffer, buffers);
    if (!buffer.address || buffer.count == 0) continue;
    const std::size_t alignment = buffer.pointers.empty() ? bytes_of(buffer.scalar) : stored_pointer_bytes;
    if (*buffer.address % alignment != 0) {
      refuse(argument_of(buffer).location, "the address of '{}', {:#x}, must be a multiple of {}", buffer.name,
             *buffer.address, alignment);
    }
    placed.push_back(&buffer);
  }
  std::ranges::stable_sort(placed, {}, &Buffer::address);
  const auto first = std::ranges::adjacent_find(
      placed, [](const Buffer* low, const Buffer* high) { return *low->address + low->bytes() > *high->address; });
  if (first == placed.end()) return;
  refuse(argument_of(*first[1]).location,
         "'{}' starts at {:#x}, inside '{}', which ends at {:#x}; make them one buffer, and point 'into' it",
         first[1]->name, *first[1]->address, first[0]->name, *first[0]->address + first[0]->bytes());
}

}  // namespace lt
