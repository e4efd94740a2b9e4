// No barrier before g is rewritten: with more than one warp, a late warp reads the next band's gain.
__global__ void bandgain(float* out, const float* x, const float* gain, int n) {
  __shared__ float g;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int b = 0; b < 8; b++) {
    if (threadIdx.x == 0) g = gain[b];
    __syncthreads();
    float k = g;
    if (i < n) out[(size_t)b * n + i] = k * x[(size_t)b * n + i];
    __syncwarp();
  }
}
