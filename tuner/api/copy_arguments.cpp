#include "tuner/api/prepared_launch.hpp"

#include <algorithm>
#include <cstring>

#include "drivers/system/hash.hpp"
#include "drivers/system/text.hpp"
#include "tuner/formats/npy.hpp"
#include "tuner/header/ruled_values.hpp"
#include "tuner/header/winners.hpp"

namespace launchtune::detail {
namespace {

// Allocations start at a multiple of this, and a copy keeps a pointer's distance from one: a candidate that needs more
// alignment than the program has must fail here.
constexpr CUdeviceptr alignment = 256;

// The memory that one of the program's pointers stands for.
struct PointerRange {
  std::size_t parameter = 0;
  std::size_t offset = 0;
  const lt::Buffer* buffer = nullptr;
  CUdeviceptr address = 0;
  CUdeviceptr begin = 0;
  CUdeviceptr end = 0;
  const std::string* expected = nullptr;
};

// Neither a texture's handle nor the pointers in a buffer can leave the process, and a buffer that grows with the
// config may be too small for a candidate.
bool stays_the_specs(const lt::Spec& spec, const lt::Buffer& buffer) {
  const std::vector<lt::NamedArgument> all = all_arguments(spec);
  const auto named = std::ranges::find(all, buffer.name, &lt::NamedArgument::name);
  return buffer.texture || !buffer.pointers.empty() || buffer.address ||
         (named != all.end() && named->argument->count && reads_config(spec, *named->argument->count));
}

void require_gpu_memory(const PointerRange& range) {
  CUdeviceptr base = 0;
  std::size_t bytes = 0;
  // A pool or a virtual range may be mapped in pieces.
  for (CUdeviceptr next = range.begin; next < range.end; next = base + bytes) {
    if (lt::cuda::api().memory_range(&base, &bytes, next) == CUDA_SUCCESS) continue;
    if (next == range.begin) lt::refuse({}, "'{}' does not point to memory that CUDA allocated", range.buffer->name);
    lt::refuse({}, "'{}' needs {} at these sizes, but its allocation ends after {}", range.buffer->name,
               lt::counted(range.end - range.begin, "byte"), lt::counted(next - range.begin, "byte"));
  }
}

// Pointers whose memory overlaps share one copy, so that a kernel that works in place still does.
void copy_group(std::span<const PointerRange> group, CUdeviceptr end, const lt::Path& folder, lt::LiveArguments& live,
                lt::Hash& hash) {
  lt::Buffer buffer = *group.front().buffer;
  const CUdeviceptr begin = group.front().begin / alignment * alignment;
  for (const PointerRange& range : group) {
    if (range.buffer->scalar != buffer.scalar || (range.begin - begin) % bytes_of(buffer.scalar) != 0) {
      lt::refuse({}, "'{}' is misaligned, or overlaps a buffer of other numbers, so its output cannot be compared",
                 range.buffer->name);
    }
    if (buffer.compare == lt::Compare::none) buffer.compare = range.buffer->compare;
    live.parameters[range.parameter].pointers.push_back({range.offset, live.buffers.size(), range.address - begin});
    hash.add(fmt::format("{} {}", live.buffers.size(), range.address - begin));
  }
  std::string data(end - begin, '\0');
  if (!data.empty()) lt::cuda::Stream().download(std::span(data), begin);
  hash.add(data);
  buffer.count = static_cast<std::int64_t>(data.size() / bytes_of(buffer.scalar));
  buffer.file = folder / fmt::format("{}.npy", live.buffers.size());
  buffer.expected.clear();
  const lt::Scalar stored = lt::npy_scalar(buffer.scalar);
  lt::replace_file(buffer.file, lt::to_npy({stored, {buffer.count}, data}), /*durable=*/false);
  for (const PointerRange& range : group) {
    if (range.expected == nullptr) continue;
    const std::string_view truth = std::string_view(*range.expected).substr(0, range.end - range.address);
    data.replace(range.address - begin, truth.size(), truth);
    hash.add(truth);
    buffer.expected = folder / fmt::format("{}.expected.npy", live.buffers.size());
  }
  if (!buffer.expected.empty())
    lt::replace_file(buffer.expected, lt::to_npy({stored, {buffer.count}, data}), /*durable=*/false);
  live.buffers.push_back(std::move(buffer));
}

}  // namespace

lt::LiveArguments copy_arguments(const lt::Spec& spec, const lt::Candidate& default_candidate,
                                 const lt::Signature& signature, void* const* values,
                                 const std::map<std::size_t, std::string>& constants,
                                 const std::map<std::size_t, std::string>& expected, const lt::Path& folder) {
  lt::LiveArguments live{.constants = constants};
  std::vector<PointerRange> ranges;
  for (std::size_t index = 0; index < default_candidate.arguments.parameters.size(); ++index) {
    const lt::ArgumentBytes& made = default_candidate.arguments.parameters[index];
    std::string& bytes =
        live.parameters.emplace_back(lt::ArgumentBytes{{static_cast<const char*>(values[index]), made.bytes.size()}})
            .bytes;
    for (const lt::Pointer& pointer : made.pointers) {
      PointerRange range{index, pointer.offset, &default_candidate.arguments.buffers.at(pointer.buffer)};
      std::memcpy(&range.address, &bytes[pointer.offset], sizeof range.address);
      bytes.replace(pointer.offset, sizeof range.address, sizeof range.address, '\0');
      range.begin = range.address - pointer.skip_bytes;
      range.end = range.begin + range.buffer->bytes();
      if (stays_the_specs(spec, *range.buffer)) {
        live.kept.push_back({index, pointer.offset, sizeof range.address});
      } else if (range.address != 0) {
        require_gpu_memory(range);
        if (expected.contains(index)) range.expected = &expected.at(index);
        ranges.push_back(range);
      }
    }
  }
  for (const lt::RuledValue& value : ruled_arguments(spec, signature))
    live.kept.push_back({value.index, value.offset, value.bytes});

  lt::Hash hash;
  std::ranges::stable_sort(ranges, {}, &PointerRange::begin);
  for (auto first = ranges.begin(), last = first; first != ranges.end(); first = last) {
    CUdeviceptr end = first->end;
    for (++last; last != ranges.end() && last->begin < end; ++last) end = std::max(end, last->end);
    copy_group({first, last}, end, folder, live, hash);
  }
  for (const lt::ArgumentBytes& parameter : live.parameters) hash.add(parameter.bytes);
  for (const auto& [index, bytes] : constants) hash.add(std::to_string(index)).add(bytes);
  live.hash = hash.hex();
  return live;
}

}  // namespace launchtune::detail
