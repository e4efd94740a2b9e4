#include "tuner/measure/verify/device_buffer.hpp"

#include "drivers/system/files.hpp"
#include "drivers/system/hash.hpp"
#include "tuner/formats/npy.hpp"

namespace lt {
namespace {

constexpr std::size_t guard_bytes = 64 << 10;

// For floats it is a NaN, so that reading past a buffer spoils the output too. Arithmetic on doubles keeps a NaN's
// bits unless it is a signalling one, and an update in place must not write the guard back unchanged.
std::uint64_t guard_pattern(Scalar scalar, std::size_t index) {
  const std::uint64_t base = is_float(scalar) ? 0xfff7'ffff'ffff'ffc0 : 0xa5a5'a5a5'a5a5'a580;
  return (base + index % 63) & (~std::uint64_t{0} >> (64 - 8 * bytes_of(scalar)));
}

std::uint64_t seed_of(const std::string& name, std::uint64_t seed) {
  return std::stoull(Hash().add(seed == 0 ? name : fmt::format("{} {}", name, seed)).hex().substr(0, 16), nullptr, 16);
}

CUarray_format format_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::int8: return CU_AD_FORMAT_SIGNED_INT8;
    case Scalar::int16: return CU_AD_FORMAT_SIGNED_INT16;
    case Scalar::int32: return CU_AD_FORMAT_SIGNED_INT32;
    case Scalar::uint16: return CU_AD_FORMAT_UNSIGNED_INT16;
    case Scalar::uint32: return CU_AD_FORMAT_UNSIGNED_INT32;
    case Scalar::float16: return CU_AD_FORMAT_HALF;
    case Scalar::float32: return CU_AD_FORMAT_FLOAT;
    default: return CU_AD_FORMAT_UNSIGNED_INT8;
  }
}

// A plain row is read with tex1Dfetch, from linear memory. All else goes through the sampler, which needs an array.
cuda::Texture texture_over(const View& view, const Texture& texture, const cuda::Stream& stream) {
  const auto& [filter, address, normalized] = texture.sampler;
  const auto mode = static_cast<CUaddress_mode>(address);
  const bool as_integers = !is_float(scalar_of(view)) && filter == Filter::point;
  const CUDA_TEXTURE_DESC sampler{
      .addressMode = {mode, mode, mode},
      .filterMode = static_cast<CUfilter_mode>(filter),
      .flags = (as_integers ? CU_TRSF_READ_AS_INTEGER : 0U) | (normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0U)};
  const CUDA_ARRAY_DESCRIPTOR layout{.Width = static_cast<std::size_t>(texture.width),
                                     .Height = static_cast<std::size_t>(texture.height),
                                     .Format = format_of(scalar_of(view)),
                                     .NumChannels = static_cast<unsigned>(texture.lanes)};
  return {stream, span_of(view), layout, texture.height > 0 || texture.sampler != Sampler{}, sampler};
}

}  // namespace

DeviceBuffer::DeviceBuffer(const Buffer& buffer, const Randomness& randomness, std::size_t index, Harness& harness)
    : buffer_(buffer),
      randomness_{seed_of(buffer.name, randomness.seed), randomness.jitter},
      harness_(harness),
      guard_pattern_(guard_pattern(buffer.scalar, index)),
      memory_(allocated_bytes(buffer), buffer.memory == Memory::managed) {
  restore_guards();
  restore();
  if (buffer.texture) texture_ = texture_over(view(), *buffer.texture, harness.stream());
  harness.clear(1);
  checksum(0);
  original_checksum_ = harness.stats().front().checksum;
}

std::size_t DeviceBuffer::allocated_bytes(const Buffer& buffer) {
  return (buffer.bytes() + 15) / 16 * 16 + 2 * guard_bytes;
}

View DeviceBuffer::view() const {
  return view_of({memory_.span().address + guard_bytes, buffer_.bytes()}, buffer_.scalar);
}

View DeviceBuffer::guard_before() const { return view_of({memory_.span().address, guard_bytes}, buffer_.scalar); }

View DeviceBuffer::guard_after() const {
  const std::size_t start = guard_bytes + buffer_.bytes();
  return view_of({memory_.span().address + start, memory_.span().bytes - start}, buffer_.scalar);
}

void DeviceBuffer::keep_copy() {
  if (copy_.span().bytes > 0 || (buffer_.file.empty() && buffer_.contents.empty())) return;
  restore();
  copy_ = cuda::Memory(buffer_.bytes());
  harness_.stream().copy(copy_.span().address, span_of(view()));
}

void DeviceBuffer::restore() const {
  const cuda::Stream& stream = harness_.stream();
  if (copy_.span().bytes > 0) {
    stream.copy(view().address, copy_.span());
  } else if (!buffer_.contents.empty()) {
    stream.copy(view().address, cuda::span_of(buffer_.contents));
  } else if (!buffer_.file.empty()) {
    const MappedFile file(buffer_.file);
    const std::string_view data = parse_npy(file.bytes(), buffer_.file).data;
    if (data.size() != buffer_.bytes()) fail(Cause::failed, "{} changed while tuning", buffer_.file);
    stream.copy(view().address, cuda::span_of(data));
    stream.synchronize();
  } else {
    harness_.fill(view(), buffer_.fill, buffer_.low, buffer_.high, randomness_);
  }
}

void DeviceBuffer::restore_guards() const {
  harness_.fill(guard_before(), Fill::constant, guard_pattern_);
  harness_.fill(guard_after(), Fill::constant, guard_pattern_);
}

void DeviceBuffer::check_guards(std::size_t slot) const {
  harness_.check_guard(guard_after(), guard_pattern_, 0, slot);
  harness_.check_guard(guard_before(), guard_pattern_, guard_after().count, slot);
}

std::optional<std::string> DeviceBuffer::overrun(const BufferStats& stats) const {
  if (stats.first_overrun == BufferStats().first_overrun) return std::nullopt;
  const auto place = static_cast<long long>(stats.first_overrun);
  if (place < guard_after().count) {
    return fmt::format("writes {}[{}], past the end of its {}", buffer_.name, buffer_.count + place, buffer_.count);
  }
  return fmt::format("writes {}[{}], before its start", buffer_.name,
                     place - guard_after().count - guard_before().count);
}

cuda::Memory upload_npy(const std::string& path, const cuda::Stream& stream) {
  const MappedFile file(path);
  const std::string_view data = parse_npy(file.bytes(), path).data;
  cuda::Memory memory(data.size());
  stream.copy(memory.span().address, cuda::span_of(data));
  stream.synchronize();
  return memory;
}

}  // namespace lt
