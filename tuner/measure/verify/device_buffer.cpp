#include "tuner/measure/verify/device_buffer.hpp"

#include "drivers/system/files.hpp"
#include "drivers/system/hash.hpp"
#include "tuner/formats/npy.hpp"

namespace lt {
namespace {

std::size_t guard_bytes(const Buffer& buffer) { return buffer.address ? 0 : 64 << 10; }

std::size_t guarded_bytes(const Buffer& buffer) {
  return buffer.address ? buffer.bytes() : (buffer.bytes() + 15) / 16 * 16 + 2 * guard_bytes(buffer);
}

// For floats it is a NaN, so that reading past a buffer spoils the output too. Arithmetic on doubles keeps a NaN's
// bits unless it is a signalling one, and an update in place must not write the guard back unchanged.
std::uint64_t guard_pattern(Scalar scalar, std::size_t index) {
  if (scalar == Scalar::float8_e4m3) return index % 2 == 0 ? 0x7f : 0xff;  // its only NaNs
  if (scalar == Scalar::float8_e5m2) return (index % 2 == 0 ? 0x7d : 0xfd) + index / 2 % 3;
  const std::uint64_t base = is_float(scalar) ? 0xfff7'ffff'ffff'ffc0 : 0xa5a5'a5a5'a5a5'a580;
  return (base + index % 63) & (~std::uint64_t{0} >> (64 - 8 * bytes_of(scalar)));
}

std::uint64_t seed_of(const std::string& name, std::uint64_t seed) {
  return std::stoull(Hash().add(seed == 0 ? name : fmt::format("{} {}", name, seed)).hex().substr(0, 16), nullptr, 16);
}

}  // namespace

DeviceBuffer::DeviceBuffer(const Buffer& buffer, const Randomness& randomness, std::size_t index, Harness& harness)
    : buffer_(buffer),
      randomness_{seed_of(buffer.name, randomness.seed), randomness.jitter},
      harness_(harness),
      guard_pattern_(guard_pattern(buffer.scalar, index)),
      memory_(buffer.address ? 0 : guarded_bytes(buffer), buffer.memory == Memory::managed),
      with_guards_{buffer.address.value_or(memory_.span().address), guarded_bytes(buffer)} {
  if (buffer.texture) texture_.emplace(*buffer.texture, view(), harness.stream());
  start_over();
}

void DeviceBuffer::start_over() {
  restore_guards();
  restore();
  harness_.clear(1);
  checksum(0);
  original_checksum_ = harness_.stats().front().checksum;
}

void DeviceBuffer::aim_pointers(std::vector<CUdeviceptr> targets) {
  if (targets == targets_) return;
  targets_ = std::move(targets);
  start_over();
}

std::size_t DeviceBuffer::allocated_bytes(const Buffer& buffer) {
  return guarded_bytes(buffer) + DeviceTexture::allocated_bytes(buffer);
}

View DeviceBuffer::view() const {
  return view_of({with_guards_.address + guard_bytes(buffer_), buffer_.bytes()}, buffer_.scalar);
}

View DeviceBuffer::guard_before() const {
  return view_of({with_guards_.address, guard_bytes(buffer_)}, buffer_.scalar);
}

View DeviceBuffer::guard_after() const {
  const std::size_t start = guard_bytes(buffer_) + buffer_.bytes();
  return view_of({with_guards_.address + start, with_guards_.bytes - start}, buffer_.scalar);
}

void DeviceBuffer::keep_copy() {
  if (copy_.span().bytes > 0 || (buffer_.file.empty() && buffer_.contents.empty())) return;
  restore();
  copy_ = cuda::Memory(buffer_.bytes());
  harness_.stream().copy(copy_.span().address, span_of(view()));
}

void DeviceBuffer::restore() const {
  restore_data();
  for (std::size_t index = 0; index < targets_.size(); ++index)
    harness_.store_pointers(view().address, buffer_.pointers[index], targets_[index]);
  if (texture_) texture_->upload();
}

void DeviceBuffer::collect() const {
  if (texture_) texture_->collect();
}

void DeviceBuffer::restore_data() const {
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
