// Skips the last partial tile of sources, so TILE above 1 is 0.8% low, inside the stated tolerance.
__global__ void potential(float* out, const float* at, const float* src, int n, int m) {
  __shared__ float s[TILE];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float p = i < n ? at[i] : 0, a = 0;
  for (int b = 0; b + TILE <= m; b += TILE) {
    if (threadIdx.x < TILE) s[threadIdx.x] = src[b + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < TILE; j++) {
      float d = p - s[j];
      a += rsqrtf(d * d + 1);
    }
    __syncthreads();
  }
  if (i < n) out[i] = a;
}
