// Each block sums ITEMS values a thread, and leaves one partial sum.

#include "sums.cuh"

#ifndef ITEMS
#define ITEMS 8
#endif

__global__ void reduction(float* partial_sums, const float* in, int n) {
  const int first = blockIdx.x * blockDim.x * ITEMS + threadIdx.x;
  float sum = 0;
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    const int i = first + item * blockDim.x;
    sum += i < n ? in[i] : 0;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) partial_sums[blockIdx.x] = sum;
}
