#include "drivers/cuda/live/cupti_hooks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>
#include <span>

#include "drivers/cuda/fatbin.hpp"
#include "drivers/cuda/live/graph_launch.hpp"
#include "drivers/cuda/live/program_driver.hpp"

namespace lt::cuda {
namespace {

template <class Params>
LaunchCall plain_call(const void* given) {
  const Params& params = *static_cast<const Params*>(given);
  LaunchCall call{.function = params.f,
                  .config = {params.gridDimX, params.gridDimY, params.gridDimZ, params.blockDimX, params.blockDimY,
                             params.blockDimZ, params.sharedMemBytes, params.hStream},
                  .parameters = params.kernelParams};
  if constexpr (requires { params.extra; }) {
    call.extra = params.extra;
  } else {
    call.cooperative = true;
  }
  return call;
}

template <class Params>
LaunchCall extended_call(const void* given) {
  const Params& params = *static_cast<const Params*>(given);
  if (params.config == nullptr) return {};
  return {.function = params.f, .config = *params.config, .parameters = params.kernelParams, .extra = params.extra};
}

template <class Params>
const Params& params_of(const CUpti_CallbackData& data) {
  return *static_cast<const Params*>(data.functionParams);
}

bool is_entry(const CUpti_CallbackData& data) { return data.callbackSite == CUPTI_API_ENTER; }
bool has_succeeded(const CUpti_CallbackData& data) {
  return *static_cast<CUresult*>(data.functionReturnValue) == CUDA_SUCCESS;
}

CUstream stream_or_default(CUstream stream, const CUpti_CallbackData& data) {
  if (stream != nullptr) return stream;
  return std::string_view(data.functionName).ends_with("_ptsz") ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

template <LaunchCall (*Read)(const void* params)>
void on_launch(Observer& observer, const CUpti_CallbackData& data) {
  LaunchCall call = Read(data.functionParams);
  call.symbol = data.symbolName;
  call.config.hStream = stream_or_default(call.config.hStream, data);
  std::uint64_t& is_followed = *data.correlationData;
  if (is_entry(data)) {
    is_followed = 0;
    if (call.function != nullptr && call.symbol != nullptr) is_followed = observer.launching(DriverLaunch(call));
  } else if (is_followed != 0) {
    observer.launched(DriverLaunch(call), has_succeeded(data));
  }
}

// Only an image that the driver has taken is known to be whole.
template <class Params, const void* Params::* Image>
void on_load(Observer& observer, const CUpti_CallbackData& data) {
  if (is_entry(data) || !has_succeeded(data)) return;
  for (const std::string_view entry : ptx_entries_at(params_of<Params>(data).*Image)) observer.given_ptx(entry);
}

void on_link(Observer& observer, const CUpti_CallbackData& data) {
  const auto& params = params_of<cuLinkAddData_v2_params>(data);
  if (is_entry(data) || !has_succeeded(data) || params.type != CU_JIT_INPUT_PTX) return;
  const std::string_view text(static_cast<const char*>(params.data), params.size);
  observer.given_ptx(text.substr(0, text.find('\0')));
}

// By the CUgraph while that is instantiated, and from then on by the CUgraphExec.
struct FollowedGraphs {
  std::mutex mutex;
  std::map<const void*, std::unique_ptr<GraphLaunch>> launches;

  void put(const void* graph, std::unique_ptr<GraphLaunch> launch) {
    const std::scoped_lock lock(mutex);
    if (launch) launches[graph] = std::move(launch);
  }
  std::unique_ptr<GraphLaunch> take(const void* graph) {
    const std::scoped_lock lock(mutex);
    const auto entry = launches.extract(graph);
    return entry ? std::move(entry.mapped()) : nullptr;
  }
};

// Never destroyed: callbacks may come while the program's statics are being destroyed.
FollowedGraphs& followed_graphs() {
  static auto* const graphs = new FollowedGraphs();
  return *graphs;
}

template <class Params>
void on_instantiate(Observer& observer, const CUpti_CallbackData& data) {
  const auto& params = params_of<Params>(data);
  if (is_entry(data)) {
    const auto is_wanted = [&](std::string_view symbol) { return observer.wants_graph_node(symbol); };
    followed_graphs().put(params.hGraph, GraphLaunch::in_graph(params.hGraph, is_wanted));
  } else if (std::unique_ptr<GraphLaunch> launch = followed_graphs().take(params.hGraph)) {
    launch->remove_added_nodes();
    if (has_succeeded(data)) followed_graphs().put(*params.phGraphExec, std::move(launch));
  }
}

// The two calls name their graph differently, and take the same arguments.
void on_graph_launch(Observer& observer, const CUpti_CallbackData& data) {
  // NOLINTNEXTLINE(misc-misplaced-const): the handles themselves are meant to be constant
  const auto& [graph, stream] = params_of<cuGraphLaunch_params>(data);
  const std::unique_ptr<GraphLaunch> launch =
      is_entry(data) || !has_succeeded(data) ? nullptr : followed_graphs().take(graph);
  if (!launch) return;
  launch->show_data(stream_or_default(stream, data), /*is_after=*/false);
  if (!observer.launching(*launch)) return;
  launch->show_data(stream_or_default(stream, data), /*is_after=*/true);
  observer.launched(*launch, true);
}

bool is_device_memory(CUdeviceptr address) {
  unsigned type = 0;
  return LT_DRIVER(cuPointerGetAttribute)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE;
}

template <class Params>
void on_copy(Observer& observer, const CUpti_CallbackData& data) {
  if (is_entry(data) || !has_succeeded(data)) return;
  const auto& params = params_of<Params>(data);
  const char* host = nullptr;
  if constexpr (requires { params.dstHost; }) {
    host = static_cast<const char*>(params.dstHost);
  } else {
    if (is_device_memory(params.dst) || !is_device_memory(params.src)) return;
    host = std::bit_cast<const char*>(params.dst);
  }
  if constexpr (requires { params.hStream; }) {
    CUstream stream = stream_or_default(params.hStream, data);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    require_success(LT_DRIVER(cuStreamIsCapturing)(stream, &status));
    if (status != CU_STREAM_CAPTURE_STATUS_NONE) return;
    const RelaxedCapture relaxed;
    require_success(LT_DRIVER(cuStreamSynchronize)(stream));
  }
  observer.copied_to_host({host, params.ByteCount});
}

struct Hook {
  CUpti_CallbackId id;
  void (*handle)(Observer&, const CUpti_CallbackData&);
};

// The runtime's calls go through these too.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name templates
#define LT_LAUNCH(name, read) \
  Hook { CUPTI_DRIVER_TRACE_CBID_##name, on_launch<read<name##_params>> }
#define LT_LOAD(name, image) \
  Hook { CUPTI_DRIVER_TRACE_CBID_##name, on_load<name##_params, &name##_params::image> }
#define LT_INSTANTIATE(name) \
  Hook { CUPTI_DRIVER_TRACE_CBID_##name, on_instantiate<name##_params> }
#define LT_COPY(name) \
  Hook { CUPTI_DRIVER_TRACE_CBID_##name, on_copy<name##_params> }
// NOLINTEND(bugprone-macro-parentheses)
constexpr std::array copy_hooks{LT_COPY(cuMemcpyDtoH_v2),
                                LT_COPY(cuMemcpyDtoH_v2_ptds),
                                LT_COPY(cuMemcpyDtoHAsync_v2),
                                LT_COPY(cuMemcpyDtoHAsync_v2_ptsz),
                                LT_COPY(cuMemcpy),
                                LT_COPY(cuMemcpy_ptds),
                                LT_COPY(cuMemcpyAsync),
                                LT_COPY(cuMemcpyAsync_ptsz)};
constexpr std::array hooks{LT_LAUNCH(cuLaunchKernel, plain_call),
                           LT_LAUNCH(cuLaunchKernel_ptsz, plain_call),
                           LT_LAUNCH(cuLaunchCooperativeKernel, plain_call),
                           LT_LAUNCH(cuLaunchCooperativeKernel_ptsz, plain_call),
                           LT_LAUNCH(cuLaunchKernelEx, extended_call),
                           LT_LAUNCH(cuLaunchKernelEx_ptsz, extended_call),
                           LT_LOAD(cuLibraryLoadData, code),
                           LT_LOAD(cuModuleLoadData, image),
                           LT_LOAD(cuModuleLoadDataEx, image),
                           LT_LOAD(cuModuleLoadFatBinary, fatCubin),
                           Hook{CUPTI_DRIVER_TRACE_CBID_cuLinkAddData_v2, on_link},
                           LT_INSTANTIATE(cuGraphInstantiateWithFlags),
                           LT_INSTANTIATE(cuGraphInstantiateWithParams),
                           LT_INSTANTIATE(cuGraphInstantiateWithParams_ptsz),
                           Hook{CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, on_graph_launch},
                           Hook{CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz, on_graph_launch}};

void on_module(Observer& observer, CUpti_CallbackId id, const CUpti_ResourceData& data) {
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
  const auto context = reinterpret_cast<std::uint64_t>(data.context);
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) return observer.unloaded(context, module.moduleId);
  if (module.pCubin != nullptr) observer.loaded(context, module.moduleId, {module.pCubin, module.cubinSize});
}

}  // namespace

std::vector<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> hooked_calls() {
  std::vector<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> calls{
      {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED},
      {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}};
  for (const Hook& hook : hooks) calls.emplace_back(CUPTI_CB_DOMAIN_DRIVER_API, hook.id);
  return calls;
}

std::vector<CUpti_CallbackId> hooked_copies() {
  std::vector<CUpti_CallbackId> ids(copy_hooks.size());
  std::ranges::transform(copy_hooks, ids.begin(), &Hook::id);
  return ids;
}

void on_hook(Observer& observer, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return on_module(observer, id, *static_cast<const CUpti_ResourceData*>(data));
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  for (const std::span<const Hook> kind : {std::span<const Hook>(hooks), std::span<const Hook>(copy_hooks)}) {
    if (const auto hook = std::ranges::find(kind, id, &Hook::id); hook != kind.end())
      hook->handle(observer, *static_cast<const CUpti_CallbackData*>(data));
  }
}

}  // namespace lt::cuda
