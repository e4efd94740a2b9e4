#include "tuner/tune/audit/cases.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

// Up to, and with, `greatest`.
AuditCase integer_case(const Buffer& buffer, std::int64_t least, std::uint64_t greatest) {
  const std::uint64_t span = greatest - static_cast<std::uint64_t>(least);
  return {.name = fmt::format("with integers from {} to {} in {}", least, greatest, buffer.name),
          .ranges = {{buffer.name, {static_cast<std::uint64_t>(least), span == UINT64_MAX ? span : span + 1}}},
          .keeps_work = true};
}

}  // namespace

std::vector<Buffer> random_buffers(const Arguments& arguments) {
  std::vector<Buffer> buffers;
  // A file of expected output fits only the data that it was made from.
  if (!std::ranges::all_of(arguments.buffers, &std::string::empty, &Buffer::expected)) return buffers;
  std::ranges::copy_if(arguments.buffers, std::back_inserter(buffers), [](const Buffer& buffer) {
    return buffer.fill == Fill::random && buffer.file.empty() && buffer.contents.empty();
  });
  return buffers;
}

std::vector<Buffer> buffers_without_range(const Spec& spec, const Arguments& arguments) {
  std::set<std::string> stated;
  for (const auto& [name, argument] : all_arguments(spec)) {
    if (!argument->range.empty()) stated.insert(name);
  }
  std::vector<Buffer> buffers = random_buffers(arguments);
  std::erase_if(buffers,
                [&](const Buffer& buffer) { return stated.contains(buffer.name) || buffer.scalar == Scalar::boolean; });
  return buffers;
}

AuditCase float_case(const std::vector<Buffer>& buffers, FloatRange range) {
  // Past where an exponential overflows, and not so far that a product of two overflows half precision.
  constexpr double far = 200;
  const double low = range == FloatRange::wide ? -far : range == FloatRange::wide_positive ? 0 : -1;
  const double high = range == FloatRange::around_zero ? 1 : range == FloatRange::negative ? 0 : far;
  AuditCase found{.name =
                      fmt::format("with numbers from {} to {} in {}", low, high, join(buffers, ", ", &Buffer::name))};
  for (const Buffer& buffer : buffers)
    found.ranges[buffer.name] = {std::bit_cast<std::uint64_t>(low), std::bit_cast<std::uint64_t>(high)};
  return found;
}

std::vector<AuditCase> integer_cases(const Buffer& buffer) {
  const bool is_signed = is_signed_integer(buffer.scalar);
  const std::uint64_t greatest = UINT64_MAX >> (64 - 8 * bytes_of(buffer.scalar) + (is_signed ? 1 : 0));
  std::vector<AuditCase> cases;
  for (const std::uint64_t step : {0xffU, 0x3ffU, 0xffffU, 0xff'ffffU}) {
    if (step < greatest) cases.push_back(integer_case(buffer, 0, step));
  }
  cases.push_back(integer_case(buffer, 0, greatest));
  if (!is_signed) return cases;
  cases.push_back(integer_case(buffer, -100, 99));
  cases.push_back(integer_case(buffer, -static_cast<std::int64_t>(greatest) - 1, greatest));
  AuditCase& negative = cases.emplace_back(AuditCase{.name = "with integers from -100 to -1 in " + buffer.name});
  negative.ranges[buffer.name] = {static_cast<std::uint64_t>(-100), 100};
  return cases;
}

AuditCase equal_integers_case(const Buffer& buffer) {
  return {.name = "with 99 throughout " + buffer.name, .ranges = {{buffer.name, {99, 1}}}};
}

std::vector<AuditCase> poison_cases() {
  std::vector<AuditCase> cases;
  // A NaN and the greatest unsigned integer; a great and a very negative number of either kind; zero.
  for (const std::uint32_t word : {0xffff'ffffU, 0x7f7b'7f7bU, 0xfafa'fafaU, 0x8080'8080U, 0U}) {
    cases.push_back(
        {.name = fmt::format("when shared memory starts as 0x{:08x}", word), .disturbance = {.shared_poison = word}});
  }
  return cases;
}

std::vector<std::int64_t> tiles_of(const Config& config) {
  constexpr std::int64_t longest = 1 << 16;
  const std::set<std::int64_t> of_block{config.block.x, config.block.y, config.block.z, config.block.volume()};
  std::set<std::int64_t, std::greater<>> tiles(of_block.begin(), of_block.end());
  for (const auto& [name, value] : config.parameters) {
    const auto* length = value.get_if<std::int64_t>();
    if (length == nullptr || *length < 2 || *length > longest) continue;
    tiles.insert(*length);
    for (const std::int64_t threads : of_block) {
      if (threads * *length <= longest) tiles.insert(threads * *length);
    }
  }
  tiles.erase(1);
  return {tiles.begin(), tiles.end()};
}

OtherSizes other_sizes_than(std::int64_t size, const std::vector<std::int64_t>& tiles, double most_growth) {
  OtherSizes other;
  if (size > 3) other.near.push_back((size - 3) | 1);
  if (size > 1 && size <= 3) other.near.push_back(size - 1);
  other.near.push_back(size + 1);
  std::set<std::int64_t> large;
  const auto add_large = [&](std::int64_t value) {
    if (static_cast<double>(value) <= std::max(4.0, most_growth) * static_cast<double>(size)) large.insert(value);
  };
  for (const std::int64_t tile : tiles) {
    const auto is_just_past = [&](std::int64_t value) { return value > tile && value % tile == 1; };
    if (tile > size) {
      large.insert(tile + 1);
    } else if (std::ranges::none_of(other.near, is_just_past)) {
      other.near.push_back(size / tile * tile + 1);
    }
  }
  for (const std::int64_t value : {37, 2}) {
    if (2 * value < size) other.small.push_back(value);
  }
  for (const std::int64_t factor : {3, 9, 33}) add_large(factor * size + (size > 8 ? 6 : 0));
  other.large.assign(large.begin(), large.end());
  return other;
}

}  // namespace lt
