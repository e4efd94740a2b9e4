#include "drivers/cuda/live/driver_launch.hpp"

#include <algorithm>
#include <span>

#include "drivers/cuda/live/program_driver.hpp"

namespace lt::cuda {
namespace {

int current_device() {
  CUdevice device = 0;
  require_success(LT_DRIVER(cuCtxGetDevice)(&device));
  return device;
}

std::optional<Allocation> mapping_at(std::uint64_t address) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (LT_DRIVER(cuMemGetAddressRange)(&start, &bytes, address) != CUDA_SUCCESS) return std::nullopt;
  return Allocation{start, bytes};
}

// An allocator that grows in place maps piece after piece into one reserved range, and an array may span several.
Allocation with_neighbours(Allocation mapped, const Allocation& reserved) {
  while (mapped.address + mapped.bytes < reserved.address + reserved.bytes) {
    const std::optional<Allocation> next = mapping_at(mapped.address + mapped.bytes);
    if (!next) break;
    mapped.bytes += next->bytes;
  }
  while (mapped.address > reserved.address) {
    const std::optional<Allocation> previous = mapping_at(mapped.address - 1);
    if (!previous) break;
    mapped = {previous->address, previous->bytes + mapped.bytes};
  }
  return mapped;
}

void apply(const CUlaunchAttribute& attribute, LaunchFacts& facts) {
  const CUlaunchAttributeValue& value = attribute.value;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) facts.launch.cooperative = value.cooperative != 0;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && value.clusterDim.x > 0) {
    facts.launch.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  }
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    facts.launch.carveout = static_cast<int>(value.sharedMemCarveout);
  }
}

}  // namespace

std::string_view packed_parameters(void** extra) {
  const char* buffer = nullptr;
  std::size_t bytes = 0;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) buffer = static_cast<const char*>(extra[1]);
    if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) bytes = *static_cast<const std::size_t*>(extra[1]);
  }
  return buffer != nullptr ? std::string_view(buffer, bytes) : "";
}

CUfunction DriverLaunch::function() const {
  CUmodule module = nullptr;
  if (LT_DRIVER(cuFuncGetModule)(&module, call_.function) == CUDA_SUCCESS) return call_.function;
  CUfunction function = nullptr;
  require_success(LT_DRIVER(cuKernelGetFunction)(&function, reinterpret_cast<CUkernel>(call_.function)));
  return function;
}

std::vector<std::string> DriverLaunch::parameters() const {
  const std::string_view packed = packed_parameters(call_.extra);
  std::vector<std::string> all;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  while (LT_DRIVER(cuFuncGetParamInfo)(function(), all.size(), &offset, &bytes) == CUDA_SUCCESS) {
    const void* own = call_.parameters != nullptr ? call_.parameters[all.size()] : nullptr;
    if (own == nullptr && offset + bytes > packed.size()) fail(Cause::failed, "the launch lacks an argument");
    all.emplace_back(own != nullptr ? static_cast<const char*>(own) : &packed[offset], bytes);
  }
  return all;
}

bool DriverLaunch::joins_a_graph() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return LT_DRIVER(cuStreamIsCapturing)(call_.config.hStream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

LaunchFacts DriverLaunch::facts() const {
  const auto get = [this](CUfunction_attribute attribute) {
    int value = 0;
    require_success(LT_DRIVER(cuFuncGetAttribute)(&value, attribute, function()));
    return value;
  };
  const CUlaunchConfig& config = call_.config;
  CUcontext context = nullptr;
  require_success(LT_DRIVER(cuCtxGetCurrent)(&context));
  CUuuid uuid{};
  require_success(LT_DRIVER(cuDeviceGetUuid_v2)(&uuid, current_device()));
  LaunchFacts facts{.gpu_uuid = {std::data(uuid.bytes), std::size(uuid.bytes)},
                    .context = reinterpret_cast<std::uint64_t>(context),
                    .launch = {.grid = grid_and_block().first,
                               .block = grid_and_block().second,
                               .shared_bytes = config.sharedMemBytes,
                               .cooperative = call_.cooperative},
                    .registers = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
                    .max_threads = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                    .static_shared_bytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                    .parameters = parameters()};
  for (const auto& [limit, bytes] :
       {std::pair(CU_LIMIT_MALLOC_HEAP_SIZE, &facts.heap_bytes), {CU_LIMIT_STACK_SIZE, &facts.stack_bytes}}) {
    if (std::size_t value = 0; LT_DRIVER(cuCtxGetLimit)(&value, limit) == CUDA_SUCCESS)
      *bytes = static_cast<std::int64_t>(value);
  }
  if (const int width = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH); width > 0) {
    facts.launch.cluster = {width, std::max(get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT), 1),
                            std::max(get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH), 1)};
  }
  facts.launch.carveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) apply(attribute, facts);
  if (facts.launch.carveout < 0) facts.launch.carveout.reset();
  return facts;
}

std::optional<Allocation> DriverLaunch::allocation_at(std::uint64_t address) const {
  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
  Allocation reserved;
  std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                       CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, questions.size()> answers{&type, &is_managed, &ordinal, &reserved.address, &reserved.bytes};
  const CUresult asked = LT_DRIVER(cuPointerGetAttributes)(questions.size(), questions.data(), answers.data(), address);
  if (asked != CUDA_SUCCESS || type == 0) return std::nullopt;

  using enum Allocation::Kind;
  if (is_managed != 0) return Allocation{reserved.address, reserved.bytes, managed};
  if (type == CU_MEMORYTYPE_HOST) return Allocation{reserved.address, reserved.bytes, host};
  if (ordinal != current_device()) return Allocation{reserved.address, reserved.bytes, other_gpu};
  const std::optional<Allocation> mapped = mapping_at(address);
  return mapped ? std::optional(with_neighbours(*mapped, reserved)) : std::nullopt;
}

std::optional<std::uint64_t> DriverLaunch::variable(const std::string& symbol) const {
  CUmodule module = nullptr;
  require_success(LT_DRIVER(cuFuncGetModule)(&module, function()));
  CUdeviceptr address = 0;
  if (LT_DRIVER(cuModuleGetGlobal)(&address, nullptr, module, symbol.c_str()) != CUDA_SUCCESS) return std::nullopt;
  return address;
}

std::string DriverLaunch::read(std::uint64_t address, std::size_t bytes) const {
  const RelaxedCapture relaxed;
  std::string data(bytes, '\0');
  require_success(LT_DRIVER(cuMemcpyDtoHAsync)(data.data(), address, bytes, call_.config.hStream));
  require_success(LT_DRIVER(cuStreamSynchronize)(call_.config.hStream));
  return data;
}

}  // namespace lt::cuda
