// Scales each row to unit length, reading it only once. A cluster shares a row: each block keeps a slice in its shared
// memory, and reads the other blocks' sums of squares from theirs. Needs sm_90 or later.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

#include "sums.cuh"

namespace cg = cooperative_groups;

__global__ void cluster_norm(float* __restrict__ out, const float* __restrict__ in, int columns) {
  extern __shared__ __align__(16) float slice[];
  __shared__ float slice_squares;
  const auto cluster = cg::this_cluster();
  const int blocks = cluster.num_blocks();
  const int full_length = (columns + blocks - 1) / blocks;
  const int left = min(cluster.block_rank() * full_length, columns);
  const int length = min(full_length, columns - left);
  const size_t start = static_cast<size_t>(blockIdx.x / blocks) * columns + left;

  const auto block = cg::this_thread_block();
  cg::memcpy_async(block, slice, in + start, length * sizeof(float));
  cg::wait(block);

  float squares = 0;
  for (int i = threadIdx.x; i < length; i += blockDim.x) squares += slice[i] * slice[i];
  squares = block_sum(squares);
  if (threadIdx.x == 0) slice_squares = squares;
  cluster.sync();

  const int lane = threadIdx.x % warp_size;
  const float scale = rsqrtf(warp_sum(lane < blocks ? *cluster.map_shared_rank(&slice_squares, lane) : 0));
  // A block's shared memory ends with it, so none may leave while another still reads.
  cluster.sync();

  for (int i = threadIdx.x; i < length; i += blockDim.x) out[start + i] = slice[i] * scale;
}
