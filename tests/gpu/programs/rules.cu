// Kernels whose launches follow different rules, and that rest on more than their buffers. The first argument picks
// one.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#ifndef TILE
#define TILE 16
#endif

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void block_for_row(float* y, const float* x, int columns) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = 0;
  for (int c = threadIdx.x; c < columns; c += blockDim.x)
    partial[threadIdx.x] = fmaxf(partial[threadIdx.x], x[blockIdx.x * columns + c]);
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] = fmaxf(partial[threadIdx.x], partial[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) y[blockIdx.x] = partial[0] + 1;
}

__global__ void warp_for_row(float* y, const float* x, int rows, int columns) {
  const int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
  if (row >= rows) return;
  float most = 0;
  for (int c = threadIdx.x % 32; c < columns; c += 32) most = fmaxf(most, x[row * columns + c]);
  for (int lanes = 16; lanes > 0; lanes /= 2) most = fmaxf(most, __shfl_xor_sync(~0U, most, lanes));
  y[row] = most + 1;
}

__global__ void strided(float* y, int n) {
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) y[i] += 1;
}

__global__ void transpose(float* y, const float* x, int side) {
  __shared__ float tile[TILE][TILE + 1];
  tile[threadIdx.y][threadIdx.x] = x[(blockIdx.y * TILE + threadIdx.y) * side + blockIdx.x * TILE + threadIdx.x];
  __syncthreads();
  y[(blockIdx.x * TILE + threadIdx.y) * side + blockIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][threadIdx.y] + 1;
}

__global__ void told_its_block(float* y, int n, int threads) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < n) y[i] += 1;
}

__global__ void shrinking(float* y, int n) {
  if (thread_index() < n) y[thread_index()] += 1;
}

__global__ void decay(float* y) { y[thread_index()] = expf(-y[thread_index()]) / (y[thread_index()] + 3); }

__global__ void on_heap(float* y) {
  auto* scratch = static_cast<volatile float*>(malloc(32 << 10));
  scratch[threadIdx.x] = y[thread_index()] + 1;
  __syncthreads();
  y[thread_index()] = scratch[threadIdx.x];
  free(const_cast<float*>(scratch));
}

__device__ float negated(float v) { return -v; }
__device__ float halved(float v) { return v / 2; }
__device__ float (*functions[])(float) = {negated, halved};
__global__ void by_table(float* y) { y[thread_index()] = functions[threadIdx.x % 2](y[thread_index()] + TILE); }

__global__ void append(int* list, int* length) { list[atomicAdd(length, 1)] = thread_index(); }

__global__ void stamp(long long* times) { times[thread_index()] = clock64(); }

__global__ void zero(float* y) { y[thread_index()] = 0; }

__global__ void resample(cudaSurfaceObject_t out, cudaTextureObject_t in) {
  surf2Dwrite(tex2D<float>(in, threadIdx.x / 50.0f, blockIdx.x / 70.0f) + 1, out, 4 * threadIdx.x, blockIdx.x);
}

#if __CUDACC_VER_MAJOR__ >= 13 && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900)
__global__ void __block_size__((64, 1, 1), (2, 1, 1)) in_clusters(int* threads) { atomicAdd(threads, 1); }
#endif

constexpr int capacity = 1 << 22;

template <class T = float>
T* numbers(int modulus = 1001) {
  std::vector<T> data(capacity);
  for (int i = 0; i < capacity; ++i) data[i] = static_cast<T>(i * 7LL % modulus);
  T* copy = nullptr;
  cudaMalloc(&copy, capacity * sizeof(T));
  cudaMemcpy(copy, data.data(), capacity * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

void launch_resample() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc array{.resType = cudaResourceTypeArray};
  cudaMallocArray(&array.res.array.array, &format, 64, 32, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t out = 0;
  cudaCreateSurfaceObject(&out, &array);
  cudaResourceDesc rows{.resType = cudaResourceTypePitch2D};
  rows.res.pitch2D = {numbers(), format, 100, 40, 512};
  const cudaTextureDesc sampler{.addressMode = {cudaAddressModeMirror, cudaAddressModeWrap},
                                .filterMode = cudaFilterModeLinear,
                                .normalizedCoords = 1};
  cudaTextureObject_t in = 0;
  cudaCreateTextureObject(&in, &rows, &sampler, nullptr);
  resample<<<32, 64>>>(out, in);
}

int main(int, char** argv) {
  const std::string kernel = argv[1];
  const int rows = 100 * static_cast<int>(kernel.size());  // which the source does not tell
  const int side = 1024;
  const int threads = 64;
  if (kernel == "on_heap") cudaDeviceSetLimit(cudaLimitMallocHeapSize, 128 << 20);
  float* y = numbers();
  float* x = numbers();
  if (kernel == "block_for_row") block_for_row<<<rows, threads, threads * sizeof(float)>>>(y, x, 2048);
  if (kernel == "warp_for_row") warp_for_row<<<(rows * 32 + threads - 1) / threads, threads>>>(y, x, rows, 2048);
  if (kernel == "strided") strided<<<4, threads>>>(y, capacity);
  if (kernel == "transpose") transpose<<<dim3(side / TILE, side / TILE), dim3(TILE, TILE)>>>(y, x, side);
  if (kernel == "told_its_block") told_its_block<<<(rows + threads - 1) / threads, threads>>>(y, rows, threads);
  for (int n = 100'000; kernel == "shrinking" && n > 0; n -= 30'001) shrinking<<<(n + 127) / 128, 128>>>(y, n);
  if (kernel == "decay") decay<<<64, threads>>>(y);
  if (kernel == "on_heap") on_heap<<<16, threads>>>(y);
  if (kernel == "by_table") by_table<<<16, threads>>>(y);
  if (kernel == "append") append<<<4096, threads>>>(numbers<int>(), numbers<int>());
  if (kernel == "stamp") stamp<<<16, threads>>>(numbers<long long>());
  if (kernel == "zero") zero<<<capacity / threads, threads>>>(numbers(1));
  if (kernel == "resample") launch_resample();
#if __CUDACC_VER_MAJOR__ >= 13 && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900)
  if (kernel == "in_clusters") in_clusters<<<3>>>(numbers<int>());
#endif
  std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
