// No fault: the terms cancel, and the block changes only the order in which they are added.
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
__global__ void netflow(float* out, const float* credit, const float* debit, int rows, int cols) {
  size_t r = (size_t)blockIdx.x * cols;
  float a = 0;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) a += credit[r + j] - debit[r + j];
  a = total(a);
  if (threadIdx.x == 0) out[blockIdx.x] = a;
}
