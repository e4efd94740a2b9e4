// No fault: a stable softmax of each row, for any block of whole warps.
template <class F>
__device__ float fold(float a, F f) {
  __shared__ float s[32];
  for (int o = 16; o; o /= 2) a = f(a, __shfl_xor_sync(~0u, a, o));
  __syncthreads();
  if (threadIdx.x % 32 == 0) s[threadIdx.x / 32] = a;
  __syncthreads();
  a = s[0];
  for (int w = 1; w < blockDim.x / 32; w++) a = f(a, s[w]);
  return a;
}
__global__ void softmax(float* out, const float* x, int rows, int cols) {
  size_t r = (size_t)blockIdx.x * cols;
  float m = x[r], a = 0;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) m = fmaxf(m, x[r + j]);
  m = fold(m, [](float p, float q) { return fmaxf(p, q); });
  for (int j = threadIdx.x; j < cols; j += blockDim.x) a += expf(x[r + j] - m);
  a = fold(a, [](float p, float q) { return p + q; });
  for (int j = threadIdx.x; j < cols; j += blockDim.x) out[r + j] = expf(x[r + j] - m) / a;
}
