#include "drivers/cuda/handles.hpp"

#include <algorithm>
#include <array>

#include "drivers/cuda/toolkit.hpp"

namespace lt::cuda {

int device_count() {
  int count = 0;
  check(api().device_count(&count));
  return count;
}

CUdevice device_at(int index) {
  if (index < 0 || index >= device_count()) {
    fail(Cause::no_gpu, "there is no GPU {}: the driver sees {} (driver: CUDA {}, toolkit: CUDA {})", index,
         device_count(), version_text(api().driver_version), version_text(nvrtc_version()));
  }
  CUdevice device = 0;
  check(api().device_get(&device, index));
  return device;
}

std::string name_of(CUdevice device) {
  std::array<char, 256> name{};
  check(api().device_name(name.data(), name.size(), device));
  return name.data();
}

std::string uuid_of(CUdevice device) {
  CUuuid uuid{};
  check(api().device_uuid(&uuid, device));
  return {std::data(uuid.bytes), std::size(uuid.bytes)};
}

int attribute_of(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check(api().device_attribute(&value, attribute, device));
  return value;
}

std::size_t total_bytes_of(CUdevice device) {
  std::size_t bytes = 0;
  check(api().device_memory(&bytes, device));
  return bytes;
}

Context::Context(CUdevice device) : device_(device) {
  if (const CUresult code = api().context_retain(&context_, device); code != CUDA_SUCCESS) {
    fail(Cause::no_gpu, "cannot use {}: {}", name_of(device), describe(code));
  }
  check(api().context_push(context_));
}

Context::~Context() {
  api().context_pop(nullptr);
  api().context_release(device_);
}

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(api().memory_info(&free, &total));
  return free;
}

Span span_of(std::string_view host_bytes) {
  return {reinterpret_cast<CUdeviceptr>(host_bytes.data()), host_bytes.size()};
}

Memory::Memory(std::size_t bytes, bool managed) : bytes_(bytes) {
  if (bytes == 0) return;
  check(managed ? api().memory_allocate_managed(memory_.receive(), bytes, CU_MEM_ATTACH_GLOBAL)
                : api().memory_allocate(memory_.receive(), bytes));
}

PinnedMemory::PinnedMemory(std::size_t bytes) {
  check(api().host_allocate(memory_.receive(), bytes, CU_MEMHOSTALLOC_DEVICEMAP));
}

Stream::Stream() { check(api().stream_create(stream_.receive(), CU_STREAM_NON_BLOCKING)); }

void Stream::synchronize() const { check(api().stream_synchronize(get())); }

void Stream::copy(CUdeviceptr to, Span from) const {
  if (from.bytes > 0) check(api().copy(to, from.address, from.bytes, get()));
}

Event::Event() { check(api().event_create(event_.receive(), CU_EVENT_DEFAULT)); }

void Event::record(const Stream& stream) const { check(api().event_record(event_.get(), stream.get())); }

double Event::microseconds_since(const Event& start) const {
  float milliseconds = 0;
  check(api().event_elapsed(&milliseconds, start.event_.get(), event_.get()));
  return 1e3 * static_cast<double>(milliseconds);
}

Module::Module(const std::string& cubin) { check(api().module_load(module_.receive(), cubin.data())); }

CUfunction Module::function(const std::string& symbol) const {
  CUfunction function = nullptr;
  check(api().module_function(&function, module_.get(), symbol.c_str()));
  return function;
}

Span Module::variable(const std::string& symbol) const {
  Span span;
  check(api().module_global(&span.address, &span.bytes, module_.get(), symbol.c_str()));
  return span;
}

Texture::Texture(const Stream& stream, Span source, const CUDA_ARRAY_DESCRIPTOR& layout, bool tiled,
                 const CUDA_TEXTURE_DESC& sampler) {
  CUDA_RESOURCE_DESC resource{.resType = tiled ? CU_RESOURCE_TYPE_ARRAY : CU_RESOURCE_TYPE_LINEAR};
  if (tiled) {
    check(api().array_create(array_.receive(), &layout));
    const std::size_t rows = std::max<std::size_t>(layout.Height, 1);
    const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .srcDevice = source.address,
                             .srcPitch = source.bytes / rows,
                             .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                             .dstArray = array_.get(),
                             .WidthInBytes = source.bytes / rows,
                             .Height = rows};
    check(api().copy_2d(&copy, stream.get()));
    resource.res.array.hArray = array_.get();
  } else {
    resource.res.linear = {source.address, layout.Format, layout.NumChannels, source.bytes};
  }
  check(api().texture_create(texture_.receive(), &resource, &sampler, nullptr));
}

}  // namespace lt::cuda
