#pragma once

constexpr int warp_size = 32;

// Sums over each group of `Lanes` neighbouring threads, a power of two. The whole warp must call it.
template <int Lanes = warp_size>
__device__ float warp_sum(float value) {
  for (int distance = Lanes / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

// Gives every thread the sum over a block of whole warps. A second call needs a barrier before it.
__device__ inline float block_sum(float value) {
  __shared__ float sums[warp_size];
  const int lane = threadIdx.x % warp_size;
  value = warp_sum(value);
  if (lane == 0) sums[threadIdx.x / warp_size] = value;
  __syncthreads();
  return warp_sum(lane < blockDim.x / warp_size ? sums[lane] : 0);
}
