// One block per pixel and 32 rays per thread, so a smaller block gives a noisier image.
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
__global__ void shade(float* image, const float* albedo, int pixels) {
  unsigned s = mix(blockIdx.x * 1024 + threadIdx.x + 1);
  float a = 0;
  for (int j = 0; j < 32; j++) a += sqrtf(1 - draw(s));
  for (int o = 16; o; o /= 2) a += __shfl_xor_sync(~0u, a, o);
  if (threadIdx.x % 32 == 0) atomicAdd(&image[blockIdx.x], albedo[blockIdx.x] * a / (32 * blockDim.x));
}
