#include "tuner/plugin/swap/graph_swaps.hpp"

#include "drivers/cuda/live/graph_launch.hpp"
#include "drivers/cuda/live/program_driver.hpp"

namespace lt::plugin {
namespace {

using cuda::program_driver;
using cuda::require_success;

bool has_attribute_against_a_swap(CUgraphNode node) {
  Launch launch;
  cuda::add_node_attributes(node, launch);
  CUlaunchAttributeValue value{};
  const CUresult asked =
      LT_DRIVER(cuGraphKernelNodeGetAttribute)(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value);
  return launch.cooperative || launch.cluster.value_or(Dim3()).volume() > 1 ||
         (asked == CUDA_SUCCESS && value.deviceUpdatableKernelNode.deviceUpdatable != 0);
}

// A graph may have nodes for several GPUs, and the plan's code was loaded for the current one.
bool is_in_current_context(const CUDA_KERNEL_NODE_PARAMS& params, const KernelInContext& kernel) {
  if (params.func != nullptr) return kernel.own_function == nullptr || params.func == kernel.own_function;
  CUcontext current = nullptr;
  return params.ctx == nullptr || (LT_DRIVER(cuCtxGetCurrent)(&current) == CUDA_SUCCESS && params.ctx == current);
}

CUresult set_launch(CUgraphNode node, const cuda::LaunchCall& call) {
  const CUDA_KERNEL_NODE_PARAMS params = node_params_of(call);
  return LT_DRIVER(cuGraphKernelNodeSetParams)(node, &params);
}

}  // namespace

NodeSwap swap_for_node(Swapper& swapper, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& params) {
  NodeSwap swap{cuda::call_of_node(params)};
  const KernelInContext* const kernel = swapper.registry().find(swap.call.function);
  if (kernel == nullptr || !is_in_current_context(params, *kernel)) return swap;
  swap.call.function = kernel->own_function;
  swap.call.cooperative = has_attribute_against_a_swap(node);
  swap.loaded = swapper.choose(*kernel, swap.call);
  return swap;
}

CUDA_KERNEL_NODE_PARAMS node_params_of(const cuda::LaunchCall& call) {
  const CUlaunchConfig& config = call.config;
  return {call.function,    config.gridDimX,  config.gridDimY,       config.gridDimZ, config.blockDimX,
          config.blockDimY, config.blockDimZ, config.sharedMemBytes, call.parameters, call.extra};
}

void SwappedGraph::swap_nodes(CUgraph graph) {
  for (CUgraphNode node : cuda::nodes_of(graph)) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    require_success(LT_DRIVER(cuGraphNodeGetType)(node, &type));
    frees_memory_ |= type == CU_GRAPH_NODE_TYPE_MEM_FREE;
    if (CUgraph child = nullptr; type == CU_GRAPH_NODE_TYPE_GRAPH) {
      require_success(LT_DRIVER(cuGraphChildGraphNodeGetGraph)(node, &child));
      swap_nodes(child);
    }
    CUDA_KERNEL_NODE_PARAMS params{};
    if (type != CU_GRAPH_NODE_TYPE_KERNEL || LT_DRIVER(cuGraphKernelNodeGetParams)(node, &params) != CUDA_SUCCESS)
      continue;
    const NodeSwap swap = swap_for_node(swapper_, node, params);
    if (swap.loaded == nullptr) continue;
    Node& kept = nodes_.emplace_back(Node{node, swap, {swap.call, swap.loaded->parameters}});
    if (swap.loaded->swap->cubin.empty()) continue;
    // Setting the node frees the parameters that it gave.
    kept.swap.call = kept.parameters.in(swap.call);
    is_swapped_ = true;
    if (set_launch(node, swapped_call(kept.swap.call, *swap.loaded)) == CUDA_SUCCESS) continue;
    swapper_.count(*swap.loaded, SwapEvent::refused_by_driver);
    nodes_.pop_back();
  }
}

SwappedGraph::SwappedGraph(Swapper& swapper, CUgraph graph) noexcept : swapper_(swapper) {
  try {
    swapper.registry().find_functions_of_kernels();
    swap_nodes(graph);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the driver will tell the program what is wrong
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the driver's function was found when the nodes were swapped
bool SwappedGraph::restore() noexcept {
  if (!std::exchange(is_swapped_, false)) return false;
  for (const Node& each : nodes_) {
    if (!each.swap.loaded->swap->cubin.empty()) set_launch(each.node, each.swap.call);
  }
  return true;
}

struct SwappedGraph::Unchecked {
  std::mutex mutex;
  std::map<CUgraphExec, std::list<Node>> nodes;
};

SwappedGraph::Unchecked& SwappedGraph::unchecked() {
  static auto* const all = new Unchecked();
  return *all;
}

void SwappedGraph::went_into(CUgraphExec exec) {
  restore();
  for (const Node& each : nodes_) swapper_.count(*each.swap.loaded, SwapEvent::swapped);
  if (!swapper_.checks_outputs()) return;
  const std::scoped_lock lock(unchecked().mutex);
  unchecked().nodes[exec] = frees_memory_ ? std::list<Node>() : std::move(nodes_);
}

void SwappedGraph::check_outputs_after_launch(Swapper& swapper, CUgraphExec exec, const LaunchFunction& launch) {
  const std::scoped_lock lock(unchecked().mutex);
  const auto entry = unchecked().nodes.extract(exec);
  if (!entry) return;
  for (const Node& each : entry.mapped())
    check_output(swapper, *each.swap.loaded, each.swap.call, launch, /*restores=*/true);
}

}  // namespace lt::plugin
