// Each thread takes one of two loops that cost the same. The kernels differ only in what picks the loop.

// Both sum 1 + x + x^2 + ..., so the output does not depend on which one a thread takes, nor on the block size.
__device__ float series_by_horner(float x, int terms) {
  float sum = 0;
  for (int term = 0; term < terms; ++term) sum = sum * x + 1;
  return sum;
}

__device__ float series_by_pairs(float x, int terms) {
  float sum = terms % 2;
  for (int pair = 0; pair < terms / 2; ++pair) sum = (sum * x + 1) * x + 1;
  return sum;
}

__device__ float series(bool by_pairs, float x, int terms) {
  return by_pairs ? series_by_pairs(x, terms) : series_by_horner(x, terms);
}

// The threads of a warp agree, so it runs one loop.
__global__ void divergence_block(float* out, const float* in, int n, int terms) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = series(blockIdx.x % 2 == 1, in[i], terms);
}

// Neighbours disagree, so every warp runs both loops with half of its threads idle.
__global__ void divergence_thread(float* out, const float* in, int n, int terms) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = series(threadIdx.x % 2 == 1, in[i], terms);
}

// The cost depends on the input: sorted values keep warps together, and random ones split them.
__global__ void divergence_data(float* out, const float* in, int n, int terms) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = series(in[i] < 0, in[i], terms);
}
