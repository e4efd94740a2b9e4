// Sums in two kernels, whose times trade against each other: `two_pass_sum BLOCKS SKIP [async]`. With SKIP above 1 it
// reads less, which is fast and wrong.
#include <cstdio>
#include <cstdlib>

constexpr int count = 1 << 26;
constexpr int block = 256;

__global__ void fill(float* x) { x[blockIdx.x * block + threadIdx.x] = (threadIdx.x % 7) * 0.1f; }

__global__ void sum(float* sums, const float* x, int n) {
  __shared__ float partial[block];
  float own = 0;
  for (int i = blockIdx.x * block + threadIdx.x; i < n; i += gridDim.x * block) own += x[i];
  partial[threadIdx.x] = own;
  for (int half = block / 2; __syncthreads(), half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

int main(int argc, char** argv) {
  const int blocks = std::atoi(argv[1]);
  float* x;
  float* sums;
  float* total;
  cudaMalloc(&x, count * sizeof(float));
  cudaMalloc(&sums, (blocks + 1) * sizeof(float));
  cudaMallocHost(&total, sizeof(float));
  fill<<<count / block, block>>>(x);
  sum<<<blocks, block>>>(sums + 1, x, count / std::atoi(argv[2]));
  sum<<<1, block>>>(sums, sums + 1, blocks);
  if (argc > 3) {
    cudaMemcpyAsync(total, sums, sizeof(float), cudaMemcpyDefault);
  } else {
    cudaMemcpy(total, sums, sizeof(float), cudaMemcpyDeviceToHost);
  }
  cudaDeviceSynchronize();
  std::printf("%f\n", *total);
}
