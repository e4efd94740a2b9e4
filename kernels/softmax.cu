// The softmax of each row, one block a row. Values are stored as T and summed as float.

#include <cuda_fp16.h>

#include <cfloat>
#include <cub/block/block_reduce.cuh>

template <typename T, int Block>
__global__ void softmax(T* __restrict__ out, const T* __restrict__ in, int columns) {
  using Reduce = cub::BlockReduce<float, Block>;
  __shared__ typename Reduce::TempStorage scratch;
  __shared__ float row_max, row_sum;  // CUB gives its result to the first thread only
  in += static_cast<size_t>(blockIdx.x) * columns;
  out += static_cast<size_t>(blockIdx.x) * columns;

  float greatest = -FLT_MAX;
  for (int i = threadIdx.x; i < columns; i += Block) greatest = fmaxf(greatest, in[i]);
  greatest = Reduce(scratch).Reduce(greatest, [](float a, float b) { return fmaxf(a, b); });
  if (threadIdx.x == 0) row_max = greatest;
  __syncthreads();

  const auto weight = [&](int i) { return __expf(static_cast<float>(in[i]) - row_max); };
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += Block) sum += weight(i);
  sum = Reduce(scratch).Sum(sum);
  if (threadIdx.x == 0) row_sum = sum;
  __syncthreads();

  const float scale = 1 / row_sum;
  for (int i = threadIdx.x; i < columns; i += Block) out[i] = static_cast<T>(weight(i) * scale);
}
