// Block 0 clears the total, and nothing makes other blocks wait for that before they add to it.
__global__ void resetsum(unsigned* total, const unsigned* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0) *total = 0;
  __syncthreads();
  unsigned a = 0;
  for (; i < n; i += gridDim.x * blockDim.x) a += x[i];
  a = __reduce_add_sync(~0u, a);
  if (threadIdx.x % 32 == 0) atomicAdd(total, a);
}
