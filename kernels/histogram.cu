// Counts bytes. Each block counts in shared memory first, so that few atomics reach global memory.

#ifndef ITEMS
#define ITEMS 4
#endif

constexpr int bins = 256;

__global__ void histogram(unsigned* counts, const unsigned char* __restrict__ bytes, int n) {
  __shared__ unsigned block_counts[bins];
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) block_counts[bin] = 0;
  __syncthreads();

  const int span = blockDim.x * ITEMS;
  for (int first = blockIdx.x * span + threadIdx.x; first < n; first += gridDim.x * span) {
    // All loads come first, so that they wait for memory together.
    int batch[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
      const int i = first + item * blockDim.x;
      batch[item] = i < n ? bytes[i] : 0;
    }
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
      const int i = first + item * blockDim.x;
      if (i < n) atomicAdd(&block_counts[batch[item]], 1);
    }
  }
  __syncthreads();

  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) atomicAdd(&counts[bin], block_counts[bin]);
}
