// No fault: n samples in all, whatever the block; only the random streams differ.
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
__global__ void volume(float* mean, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned s = mix(i + 1);
  float a = 0;
  for (; i < n; i += gridDim.x * blockDim.x) {
    float x = draw(s), y = draw(s), z = draw(s);
    a += x * x + y * y + z * z < 1;
  }
  for (int o = 16; o; o /= 2) a += __shfl_xor_sync(~0u, a, o);
  if (threadIdx.x % 32 == 0) atomicAdd(mean, 8 * a / n);
}
