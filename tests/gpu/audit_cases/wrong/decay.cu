// TAPS 56 cuts off the filter's tail, so every output is 0.27% low, inside half's tolerance.
#include <cuda_fp16.h>
__global__ void decay(__half* out, const __half* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float a = 0, w = 0.1f;
  for (int j = 0; j < TAPS; j++) {
    a += w * __half2float(x[i + j]);
    w *= 0.9f;
  }
  out[i] = __float2half(a);
}
