#include "drivers/cuda/live/graph_launch.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "drivers/cuda/live/program_driver.hpp"

namespace lt::cuda {
namespace {

// Asks for the length first.
std::vector<CUgraphNode> nodes_from(const auto& ask) {
  std::size_t count = 0;
  require_success(ask(nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) require_success(ask(nodes.data(), &count));
  return nodes;
}

std::optional<LaunchCall> call_of(CUgraphNode node) {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  CUDA_KERNEL_NODE_PARAMS params{};
  if (LT_DRIVER(cuGraphNodeGetType)(node, &type) != CUDA_SUCCESS || type != CU_GRAPH_NODE_TYPE_KERNEL ||
      LT_DRIVER(cuGraphKernelNodeGetParams)(node, &params) != CUDA_SUCCESS)
    return std::nullopt;
  LaunchCall call = call_of_node(params);
  const bool is_named =
      LT_DRIVER(cuFuncGetName)(&call.symbol, call.function) == CUDA_SUCCESS ||
      LT_DRIVER(cuKernelGetName)(&call.symbol, reinterpret_cast<CUkernel>(call.function)) == CUDA_SUCCESS;
  return is_named ? std::optional(call) : std::nullopt;
}

}  // namespace

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  return nodes_from(
      [&](CUgraphNode* nodes, std::size_t* count) { return LT_DRIVER(cuGraphGetNodes)(graph, nodes, count); });
}

LaunchCall call_of_node(const CUDA_KERNEL_NODE_PARAMS& params) {
  return {.function = params.func != nullptr ? params.func : reinterpret_cast<CUfunction>(params.kern),
          .config = {params.gridDimX, params.gridDimY, params.gridDimZ, params.blockDimX, params.blockDimY,
                     params.blockDimZ, params.sharedMemBytes},
          .parameters = params.kernelParams,
          .extra = params.extra};
}

void add_node_attributes(CUgraphNode node, Launch& launch) {
  auto* const get = LT_DRIVER(cuGraphKernelNodeGetAttribute);
  CUlaunchAttributeValue value{};
  launch.cooperative = get(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value) == CUDA_SUCCESS && value.cooperative != 0;
  if (get(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value) == CUDA_SUCCESS && value.clusterDim.x > 0)
    launch.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
}

std::unique_ptr<GraphLaunch> GraphLaunch::in_graph(CUgraph graph,
                                                   const std::function<bool(std::string_view)>& is_wanted) {
  for (CUgraphNode node : nodes_of(graph)) {
    const std::optional<LaunchCall> call = call_of(node);
    if (call && is_wanted(call->symbol)) return std::make_unique<GraphLaunch>(*call, graph, node);
  }
  return nullptr;
}

GraphLaunch::GraphLaunch(const LaunchCall& call, CUgraph graph, CUgraphNode node)
    : DriverLaunch(call), facts_(DriverLaunch::facts()) {
  add_node_attributes(node, facts_.launch);
  const auto neighbours = [&](auto* ask) {
    return nodes_from([&](CUgraphNode* nodes, std::size_t* count) {
      std::vector<CUgraphEdgeData> edges(*count);
      return ask(node, nodes, nodes != nullptr ? edges.data() : nullptr, count);
    });
  };
  const std::vector<CUgraphNode> earlier = neighbours(LT_DRIVER(cuGraphNodeGetDependencies_v2));
  const std::vector<CUgraphNode> later = neighbours(LT_DRIVER(cuGraphNodeGetDependentNodes_v2));
  const RelaxedCapture relaxed;
  try {
    for (const std::string& bytes : facts_.parameters) {
      for (std::uint64_t offset = 0, word = 0; offset + sizeof word <= bytes.size(); offset += sizeof word) {
        std::memcpy(&word, &bytes[offset], sizeof word);
        if (const std::optional<Allocation> allocation = DriverLaunch::allocation_at(word))
          copy_around(*allocation, graph, node, earlier, later);
      }
    }
  } catch (const Error&) {
    remove_added_nodes();
    throw;
  }
}

void GraphLaunch::copy_around(const Allocation& allocation, CUgraph graph, CUgraphNode node,
                              const std::vector<CUgraphNode>& earlier, const std::vector<CUgraphNode>& later) {
  if (std::ranges::any_of(copied_, [&](const Copied& each) { return each.allocation.address == allocation.address; }))
    return;
  CUdeviceptr copies = 0;
  require_success(LT_DRIVER(cuMemAlloc)(&copies, 2 * allocation.bytes));
  copied_.push_back({allocation, copies});
  const auto add_copy = [&](CUdeviceptr target, const std::vector<CUgraphNode>& after,
                            const std::vector<CUgraphNode>& before) {
    const CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .srcDevice = allocation.address,
                             .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                             .dstDevice = target,
                             .WidthInBytes = allocation.bytes,
                             .Height = 1,
                             .Depth = 1};
    CUgraphNode added = nullptr;
    require_success(LT_DRIVER(cuGraphAddMemcpyNode)(
        &added, graph, after.data(), after.size(), &copy,
        reinterpret_cast<CUcontext>(facts_.context)));  // NOLINT(performance-no-int-to-ptr)
    added_.push_back(added);
    for (CUgraphNode next : before)
      require_success(LT_DRIVER(cuGraphAddDependencies_v2)(graph, &added, &next, nullptr, 1));
  };
  add_copy(copies, earlier, {node});
  add_copy(copies + allocation.bytes, {node}, later);
}

void GraphLaunch::remove_added_nodes() {
  for (CUgraphNode node : std::exchange(added_, {})) LT_DRIVER(cuGraphDestroyNode)(node);
}

void GraphLaunch::show_data(CUstream graphs_stream, bool is_after) {
  set_stream(graphs_stream);
  is_after_ = is_after;
}

std::string GraphLaunch::read(std::uint64_t address, std::size_t bytes) const {
  for (const auto& [allocation, copies] : copied_) {
    if (const std::uint64_t offset = address - allocation.address; offset < allocation.bytes)
      return DriverLaunch::read(copies + (is_after_ ? allocation.bytes : 0) + offset, bytes);
  }
  return DriverLaunch::read(address, bytes);
}

}  // namespace lt::cuda
