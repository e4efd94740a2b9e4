#pragma once

#include <list>

#include "tuner/plugin/swap/output_check.hpp"

// A program may read a node's parameters back, change them and set them again, which no guard would see. So its graphs
// always hold its own code, and only what is instantiated from them holds the plan's.
namespace lt::plugin {

// The launch of a kernel node with these parameters, and its swap. That is null where none fits.
struct NodeSwap {
  cuda::LaunchCall call;
  const LoadedSwap* loaded = nullptr;
};
NodeSwap swap_for_node(Swapper& swapper, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& params);
CUDA_KERNEL_NODE_PARAMS node_params_of(const cuda::LaunchCall& call);

// While it lives, the kernel nodes of a graph and of its child graphs are swapped.
class SwappedGraph {
 public:
  SwappedGraph(Swapper& swapper, CUgraph graph) noexcept;
  SwappedGraph(const SwappedGraph&) = delete;
  SwappedGraph& operator=(const SwappedGraph&) = delete;
  ~SwappedGraph() { restore(); }

  // False if nothing was swapped.
  bool restore() noexcept;
  // It was instantiated or updated as `exec`.
  void went_into(CUgraphExec exec);

  // Checks the outputs of the nodes of an `exec`, once it has run for the first time and their data is real.
  static void check_outputs_after_launch(Swapper& swapper, CUgraphExec exec, const LaunchFunction& launch);

 private:
  struct Node {
    CUgraphNode node;
    NodeSwap swap;
    ParameterCopy parameters;
  };
  struct Unchecked;
  static Unchecked& unchecked();
  void swap_nodes(CUgraph graph);

  Swapper& swapper_;
  std::list<Node> nodes_;
  bool is_swapped_ = false;
  bool frees_memory_ = false;
};

}  // namespace lt::plugin
