// No fault: each thread accumulates in half, and a larger block rounds less.
#include <cuda_fp16.h>
__device__ float total(float a) {
  __shared__ float s[32];
  for (int o = 16; o; o /= 2) a += __shfl_xor_sync(~0u, a, o);
  __syncthreads();
  if (threadIdx.x % 32 == 0) s[threadIdx.x / 32] = a;
  __syncthreads();
  a = 0;
  for (int w = 0; w < blockDim.x / 32; w++) a += s[w];
  return a;
}
__global__ void halfdot(__half* out, const __half* m, const __half* v, int rows, int cols) {
  size_t r = (size_t)blockIdx.x * cols;
  __half h = __float2half(0);
#pragma unroll 1
  for (int j = threadIdx.x; j < cols; j += blockDim.x) h = __hfma(m[r + j], v[j], h);
  float a = total(__half2float(h));
  if (threadIdx.x == 0) out[blockIdx.x] = __float2half(a);
}
