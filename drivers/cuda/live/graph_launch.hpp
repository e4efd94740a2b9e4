#pragma once

#include <functional>
#include <memory>

#include "drivers/cuda/live/driver_launch.hpp"

namespace lt::cuda {

std::vector<CUgraphNode> nodes_of(CUgraph graph);
// It has no symbol.
LaunchCall call_of_node(const CUDA_KERNEL_NODE_PARAMS& params);
// Whether it is cooperative, and its cluster.
void add_node_attributes(CUgraphNode node, Launch& launch);

// A kernel node of a graph. A graph cannot be stopped at a node, so it gets more nodes, which copy the allocations that
// the kernel's arguments point into, before it and after it. They are taken out of the graph again once that is
// instantiated, and their copies last as long as the process.
class GraphLaunch : public DriverLaunch {
 public:
  // Of the first kernel node for which `is_wanted` holds, if there is one. It adds the nodes.
  static std::unique_ptr<GraphLaunch> in_graph(CUgraph graph,
                                               const std::function<bool(std::string_view symbol)>& is_wanted);

  GraphLaunch(const LaunchCall& call, CUgraph graph, CUgraphNode node);

  void remove_added_nodes();
  // From now on `read` gives the data as it was before the kernel ran, or after it.
  void show_data(CUstream graphs_stream, bool is_after);

  bool joins_a_graph() const override { return false; }
  bool is_graph_node() const override { return true; }
  LaunchFacts facts() const override { return facts_; }
  std::string read(std::uint64_t address, std::size_t bytes) const override;

 private:
  struct Copied {
    Allocation allocation;
    CUdeviceptr copies = 0;  // the earlier, and right behind it the later
  };

  void copy_around(const Allocation& allocation, CUgraph graph, CUgraphNode node,
                   const std::vector<CUgraphNode>& earlier, const std::vector<CUgraphNode>& later);

  LaunchFacts facts_;
  std::vector<Copied> copied_;
  std::vector<CUgraphNode> added_;
  bool is_after_ = false;
};

}  // namespace lt::cuda
