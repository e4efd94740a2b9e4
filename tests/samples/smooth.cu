// A weighted moving average, written as kernels for Kernel Tuner are.
#ifndef kernel_tuner
#define block_size_x 128
#define grid_size_x 1
#define tile_size 1
constexpr int loop_unroll_factor_taps = 1;
#endif

#define taps 9
__constant__ float weights[taps];

extern "C" __global__ void smooth(float* out, const float* in, const float* weights_copy, int n) {
  static_assert(block_size_y * block_size_z * grid_size_y * grid_size_z == 1, "the launch has one dimension");
  __shared__ float window[block_size_x + taps - 1];
  for (int tile = 0; tile < tile_size; ++tile) {
    const int first = (tile * grid_size_x + blockIdx.x) * block_size_x;
    for (int i = threadIdx.x; i < block_size_x + taps - 1; i += block_size_x) {
      window[i] = first + i < n + taps - 1 ? in[first + i] : 0.0f;
    }
    __syncthreads();
    float sum = 0.0f;
#pragma unroll loop_unroll_factor_taps
    for (int k = 0; k < taps; ++k) sum += window[threadIdx.x + k] * (weights[k] + weights_copy[k]);
    if (first + threadIdx.x < n) out[first + threadIdx.x] = sum;
    __syncthreads();
  }
}
