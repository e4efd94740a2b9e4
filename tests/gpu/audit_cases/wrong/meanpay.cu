// Each thread draws a fixed number of samples, so a smaller block averages fewer of them.
__device__ unsigned mix(unsigned h) {
  h ^= h >> 16;
  h *= 0x7feb352du;
  h ^= h >> 15;
  h *= 0x846ca68bu;
  return h ^ h >> 16;
}
__device__ float draw(unsigned& s) {
  s = s * 1664525u + 1013904223u;
  return (mix(s) >> 8) * 0x1p-24f;
}
__global__ void meanpay(float* mean, int draws) {
  unsigned s = mix(blockIdx.x * blockDim.x + threadIdx.x + 1);
  float a = 0;
  for (int j = 0; j < draws; j++) a += fmaxf(__expf(draw(s)) - 1.2f, 0);
  for (int o = 16; o; o /= 2) a += __shfl_xor_sync(~0u, a, o);
  if (threadIdx.x % 32 == 0) atomicAdd(mean, a / draws / (gridDim.x * blockDim.x));
}
