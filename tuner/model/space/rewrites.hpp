#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/cuda/launch.hpp"
#include "tuner/expression/value.hpp"

namespace lt {

// Changes to a kernel's PTX that keep its result. docs/rewrites.md describes them.
struct Rewrites {
  std::vector<std::string> specialise;     // "blockDim", "gridDim", and names of arguments
  std::vector<std::string> multiple_of_4;  // names of arguments
  bool align = false;
  bool read_only = false;
  std::optional<Dim3> reshape;
  bool swap_axes = false;
  int coarsen = 0;
  bool vectorise = false;
  int coarsen_blocks = 0;
  int merge_blocks = 0;
  int block_order = 0;    // the rows of a band
  int launch_bounds = 0;  // the blocks for each SM
  bool unroll = false;
  bool prefetch = false;
  bool no_allocate = false;
  bool stream_loads = false;
  bool stream_stores = false;

  bool regroups_threads() const { return reshape || coarsen > 0; }
  bool operator==(const Rewrites&) const = default;
};
LT_WIRE(Rewrites, specialise, multiple_of_4, align, read_only, reshape, swap_axes, coarsen, vectorise, coarsen_blocks,
        merge_blocks, block_order, launch_bounds, unroll, prefetch, no_allocate, stream_loads, stream_stores)

// Calls `visit(rewrite, key, member)` for each member, with the name of the rewrite that it is a part of, and its own
// key in a result.
void for_each_setting(auto& rewrites, const auto& visit) {
  visit("specialise", "specialise", rewrites.specialise);
  visit("specialise", "multiple_of_4", rewrites.multiple_of_4);
  visit("align", "align", rewrites.align);
  visit("read_only", "read_only", rewrites.read_only);
  visit("reshape", "reshape", rewrites.reshape);
  visit("reshape", "swap_axes", rewrites.swap_axes);
  visit("coarsen", "coarsen", rewrites.coarsen);
  visit("coarsen", "vectorise", rewrites.vectorise);
  visit("coarsen", "coarsen_blocks", rewrites.coarsen_blocks);
  visit("merge_blocks", "merge_blocks", rewrites.merge_blocks);
  visit("block_order", "block_order", rewrites.block_order);
  visit("launch_bounds", "launch_bounds", rewrites.launch_bounds);
  visit("unroll", "unroll", rewrites.unroll);
  visit("prefetch", "prefetch", rewrites.prefetch);
  visit("no_allocate", "no_allocate", rewrites.no_allocate);
  visit("stream_loads", "stream_loads", rewrites.stream_loads);
  visit("stream_stores", "stream_stores", rewrites.stream_stores);
}

// As `kernel.rewrite` takes them.
const std::vector<std::string>& rewrite_names();

// `name` is one of those.
Rewrites without(Rewrites rewrites, std::string_view name);

// The settings that are in use, by key.
Bindings to_bindings(const Rewrites& rewrites);

}  // namespace lt
