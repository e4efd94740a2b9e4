// y = A x, for A in compressed sparse row form. THREADS_PER_ROW is a power of two, up to a warp.

#include "sums.cuh"

#ifndef THREADS_PER_ROW
#define THREADS_PER_ROW 32
#endif

__global__ void spmv(float* y, const int* row_starts, const int* columns, const float* values, const float* x,
                     int rows) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / THREADS_PER_ROW;
  const int lane = threadIdx.x % THREADS_PER_ROW;
  float sum = 0;
  // Threads past the last row do not return, because their warp needs them for the shuffles.
  if (row < rows) {
    for (int i = row_starts[row] + lane; i < row_starts[row + 1]; i += THREADS_PER_ROW)
      sum += values[i] * x[columns[i]];
  }
  sum = warp_sum<THREADS_PER_ROW>(sum);
  if (row < rows && lane == 0) y[row] = sum;
}
