#include "drivers/cuda/handles.hpp"

#include <algorithm>
#include <array>

#include "drivers/cuda/toolkit.hpp"

namespace lt::cuda {
namespace {

CUmemAllocationProp memory_of_current_device() {
  CUdevice device = 0;
  check(api().context_device(&device));
  CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  return properties;
}

}  // namespace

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

CUresult raise_limit(CUlimit limit, std::size_t value) {
  std::size_t current = 0;
  check(api().context_get_limit(&current, limit));
  return current >= value ? CUDA_SUCCESS : api().context_set_limit(limit, value);
}

Span span_of(std::string_view host_bytes) {
  return {reinterpret_cast<CUdeviceptr>(host_bytes.data()), host_bytes.size()};
}

Memory::Memory(std::size_t bytes, bool managed) : bytes_(bytes) {
  if (bytes == 0) return;
  check(managed ? api().memory_allocate_managed(memory_.receive(), bytes, CU_MEM_ATTACH_GLOBAL)
                : api().memory_allocate(memory_.receive(), bytes));
}

std::size_t mapping_granularity() {
  const CUmemAllocationProp properties = memory_of_current_device();
  std::size_t bytes = 0;
  check(api().memory_granularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  return bytes;
}

std::optional<Reservation> reserve_addresses(Span span) {
  CUdeviceptr given = 0;
  if (api().address_reserve(&given, span.bytes, 0, span.address, 0) != CUDA_SUCCESS) return std::nullopt;
  Reservation reservation({given, span.bytes});
  if (given != span.address) return std::nullopt;  // the address is only a hint
  return reservation;
}

Mapping map_memory(Span span) {
  const CUmemAllocationProp properties = memory_of_current_device();
  // Once it is mapped, the memory lives until it is unmapped.
  Owned<CUmemGenericAllocationHandle, &Api::memory_release> memory;
  check(api().memory_create(memory.receive(), span.bytes, &properties, 0));
  check(api().memory_map(span.address, span.bytes, 0, memory.get(), 0));
  Mapping mapping(span);
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  check(api().memory_set_access(span.address, span.bytes, &access, 1));
  return mapping;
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

Array::Array(const CUDA_ARRAY3D_DESCRIPTOR& layout) : layout_(layout) {
  check(api().array_create(array_.receive(), &layout));
}

CUDA_RESOURCE_DESC Array::resource() const {
  CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_ARRAY, .res = {.reserved = {}}};
  resource.res.array.hArray = array_.get();
  return resource;
}

CUDA_MEMCPY3D Array::whole(Span dense) const {
  const std::size_t height = std::max<std::size_t>(layout_.Height, 1);
  const std::size_t depth = std::max<std::size_t>(layout_.Depth, 1);
  return {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
          .WidthInBytes = dense.bytes / height / depth,
          .Height = height,
          .Depth = depth};
}

void Array::copy_from(Span source, const Stream& stream) const {
  CUDA_MEMCPY3D copy = whole(source);
  copy.srcDevice = source.address;
  copy.srcPitch = copy.WidthInBytes;
  copy.srcHeight = copy.Height;
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = array_.get();
  check(api().copy_3d(&copy, stream.get()));
}

void Array::copy_to(Span target, const Stream& stream) const {
  CUDA_MEMCPY3D copy = whole(target);
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = array_.get();
  copy.dstDevice = target.address;
  copy.dstPitch = copy.WidthInBytes;
  copy.dstHeight = copy.Height;
  check(api().copy_3d(&copy, stream.get()));
}

void copy_to_pitched(CUdeviceptr target, std::size_t pitch_bytes, Span source, std::size_t rows, const Stream& stream) {
  const CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = source.address,
                           .srcPitch = source.bytes / rows,
                           .srcHeight = rows,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = target,
                           .dstPitch = pitch_bytes,
                           .dstHeight = rows,
                           .WidthInBytes = source.bytes / rows,
                           .Height = rows,
                           .Depth = 1};
  check(api().copy_3d(&copy, stream.get()));
}

}  // namespace lt::cuda
