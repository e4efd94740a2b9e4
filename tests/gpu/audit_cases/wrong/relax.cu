// Updates in place from the right neighbour: with SPREAD 1, the next block may already have overwritten it.
__global__ void relax(float* x, int n) {
  for (int base = blockIdx.x * blockDim.x; base < n; base += gridDim.x * blockDim.x) {
    int i = base + threadIdx.x;
    float v = i < n ? x[i] : 0, pull = i + 1 < n ? 0.001f * x[i + 1] : 0;
    __syncthreads();
    for (int s = 0; s < 2000; s++) v = v * 0.999f + pull;
    if (i < n) x[i] = v;
  }
}
