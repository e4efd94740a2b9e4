#include "tuner/api/live_copy.hpp"

#include <algorithm>
#include <cstring>

#include "drivers/hash.hpp"
#include "tuner/emit/ruled_values.hpp"
#include "tuner/emit/winners.hpp"
#include "tuner/formats/npy.hpp"
#include "tuner/model/text.hpp"

namespace launchtune::detail {
namespace {

// Allocations start at a multiple of this, and a copy keeps a pointer's distance from one: a candidate that needs more
// alignment than the program has must fail here.
constexpr CUdeviceptr alignment = 256;

// The memory that one of the program's pointers stands for.
struct Reach {
  std::size_t parameter = 0;
  std::size_t offset = 0;
  const lt::Buffer* buffer = nullptr;
  CUdeviceptr address = 0;
  CUdeviceptr begin = 0;
  CUdeviceptr end = 0;
};

// A texture's handle cannot leave the process, and a buffer that grows with the config may be too small for a
// candidate.
bool stays_the_specs(const lt::Spec& spec, const lt::Buffer& buffer) {
  const std::vector<lt::NamedArgument> all = all_arguments(spec);
  const auto named = std::ranges::find(all, buffer.name, &lt::NamedArgument::name);
  return buffer.texture ||
         (named != all.end() && named->argument->count && reads_config(spec, *named->argument->count));
}

void require_gpu_memory(const Reach& reach) {
  CUdeviceptr base = 0;
  std::size_t bytes = 0;
  // A pool or a virtual range may be mapped in pieces.
  for (CUdeviceptr next = reach.begin; next < reach.end; next = base + bytes) {
    if (lt::cuda::api().memory_range(&base, &bytes, next) == CUDA_SUCCESS) continue;
    if (next == reach.begin) lt::refuse({}, "'{}' does not point to memory that CUDA allocated", reach.buffer->name);
    lt::refuse({}, "'{}' needs {} at these sizes, but its allocation ends after {}", reach.buffer->name,
               lt::counted(reach.end - reach.begin, "byte"), lt::counted(next - reach.begin, "byte"));
  }
}

// Pointers whose memory overlaps share one copy, so that a kernel that works in place still does.
void copy_group(std::span<const Reach> group, CUdeviceptr end, const lt::Path& folder, lt::LiveArguments& live,
                lt::Hash& hash) {
  lt::Buffer buffer = *group.front().buffer;
  const CUdeviceptr begin = group.front().begin / alignment * alignment;
  for (const Reach& reach : group) {
    if (reach.buffer->scalar != buffer.scalar || (reach.begin - begin) % bytes_of(buffer.scalar) != 0) {
      lt::refuse({}, "'{}' is misaligned, or overlaps a buffer of other numbers, so its output cannot be compared",
                 reach.buffer->name);
    }
    if (buffer.compare == lt::Compare::none) buffer.compare = reach.buffer->compare;
    live.parameters[reach.parameter].pointers.push_back({reach.offset, live.buffers.size(), reach.address - begin});
    hash.add(fmt::format("{} {}", live.buffers.size(), reach.address - begin));
  }
  std::string data(end - begin, '\0');
  if (!data.empty()) lt::cuda::Stream().download(std::span(data), begin);
  hash.add(data);
  buffer.count = static_cast<std::int64_t>(data.size() / bytes_of(buffer.scalar));
  buffer.file = folder / fmt::format("{}.npy", live.buffers.size());
  buffer.expected.clear();
  // NumPy has no bfloat16, so those travel as their bits.
  const lt::Scalar stored = buffer.scalar == lt::Scalar::bfloat16 ? lt::Scalar::uint16 : buffer.scalar;
  lt::replace_file(buffer.file, lt::to_npy({stored, {buffer.count}, data}), /*durable=*/false);
  live.buffers.push_back(std::move(buffer));
}

}  // namespace

lt::LiveArguments copy_arguments(const lt::Spec& spec, const lt::Candidate& today, const lt::Signature& signature,
                                 void** values, const std::map<std::size_t, std::string>& constants,
                                 const lt::Path& folder) {
  lt::LiveArguments live{.constants = constants};
  std::vector<Reach> reaches;
  for (std::size_t index = 0; index < today.arguments.parameters.size(); ++index) {
    const lt::Image& made = today.arguments.parameters[index];
    std::string& bytes =
        live.parameters.emplace_back(lt::Image{{static_cast<const char*>(values[index]), made.bytes.size()}}).bytes;
    for (const lt::Pointer& pointer : made.pointers) {
      Reach reach{index, pointer.offset, &today.arguments.buffers.at(pointer.buffer)};
      std::memcpy(&reach.address, &bytes[pointer.offset], sizeof reach.address);
      bytes.replace(pointer.offset, sizeof reach.address, sizeof reach.address, '\0');
      reach.begin = reach.address - pointer.skip_bytes;
      reach.end = reach.begin + reach.buffer->bytes();
      if (stays_the_specs(spec, *reach.buffer)) {
        live.kept.push_back({index, pointer.offset, sizeof reach.address});
      } else if (reach.address != 0) {
        require_gpu_memory(reach);
        reaches.push_back(reach);
      }
    }
  }
  for (const lt::RuledValue& value : ruled_arguments(spec, signature))
    live.kept.push_back({value.index, value.offset, value.bytes});

  lt::Hash hash;
  std::ranges::stable_sort(reaches, {}, &Reach::begin);
  for (auto first = reaches.begin(), last = first; first != reaches.end(); first = last) {
    CUdeviceptr end = first->end;
    for (++last; last != reaches.end() && last->begin < end; ++last) end = std::max(end, last->end);
    copy_group({first, last}, end, folder, live, hash);
  }
  for (const lt::Image& parameter : live.parameters) hash.add(parameter.bytes);
  for (const auto& [index, bytes] : constants) hash.add(std::to_string(index)).add(bytes);
  live.hash = hash.hex();
  return live;
}

}  // namespace launchtune::detail
