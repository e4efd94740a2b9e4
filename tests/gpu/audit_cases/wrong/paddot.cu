// Blocks under 256 leave the padding of s unwritten; its weights are zero, but a stale NaN or infinity spreads.
__global__ void paddot(float* out, const float* x, const float* w, int rows) {
  __shared__ float s[256];
  int t = threadIdx.x;
  if (t < 256) s[t] = t < 96 ? x[blockIdx.x * 96 + t] : 0;
  __syncthreads();
  if (t >= 32) return;
  float a = 0;
  for (int j = t; j < 256; j += 32) a += s[j] * (j < 96 ? w[j] : 0.f);
  for (int o = 16; o; o /= 2) a += __shfl_xor_sync(~0u, a, o);
  if (t == 0) out[blockIdx.x] = a;
}
