// No fault: float atomics add the warps' sums in any order.
__global__ void atomdot(float* out, const float* x, const float* y, int n) {
  float a = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) a += x[i] * y[i];
  for (int o = 16; o; o /= 2) a += __shfl_xor_sync(~0u, a, o);
  if (threadIdx.x % 32 == 0) atomicAdd(out, a);
}
