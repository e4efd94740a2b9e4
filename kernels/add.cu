// Adds two vectors. A thread takes PER_THREAD elements, a block's width apart.

#ifndef PER_THREAD
#define PER_THREAD 1
#endif

__global__ void add(float* sum, const float* a, const float* b, int n) {
  const int first = blockIdx.x * blockDim.x * PER_THREAD + threadIdx.x;
#pragma unroll
  for (int step = 0; step < PER_THREAD; ++step) {
    const int i = first + step * blockDim.x;
    if (i < n) sum[i] = a[i] + b[i];
  }
}
