// Launches kernels in every way that the plugin must see, and on every kind of data. The first argument picks a scene.
#include <cooperative_groups.h>
#include <cuda.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

constexpr int count = 1 << 16;
constexpr int block = 128;
constexpr int grid = count / block;

struct View {
  short step;
  const float* data;
  float scale;
};

__constant__ float weights[2];
__constant__ const float* offsets;
__device__ unsigned calls;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

#define COUNTING_KERNEL(name)                       \
  __global__ void name(float* y, int n) {           \
    if (thread_index() < n) y[thread_index()] += 1; \
  }
COUNTING_KERNEL(by_runtime)
COUNTING_KERNEL(by_driver)
COUNTING_KERNEL(by_thread)
COUNTING_KERNEL(by_child)
COUNTING_KERNEL(by_graph)
COUNTING_KERNEL(by_extended)

namespace inner {
__global__ void add(float* y, int n) { y[thread_index()] += n; }
}  // namespace inner
extern "C" __global__ void add(float* y, int n) { y[thread_index()] -= n; }

__global__ void by_cooperative(float* y, int n) {
  cooperative_groups::this_grid().sync();
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) y[i] += 1;
}

template <int Items, class T>
__global__ void blend(T* out, View view, const T* end, int n) {
  const int first = (blockIdx.x * blockDim.x * Items) + threadIdx.x;
  if (first == 0) calls += 1;
  for (int item = 0, i = first; item < Items && i < n; ++item, i += blockDim.x) {
    out[i] = weights[0] * view.data[i * view.step] * view.scale + weights[1] * end[-1 - i] + offsets[i];
  }
}

// It is right only with the block that it was written for.
__global__ void reverse_tiles(float* y, int n) {
  __shared__ float tile[block];
  if (threadIdx.x < block && thread_index() < n) tile[threadIdx.x] = y[thread_index()];
  __syncthreads();
  if (threadIdx.x < block && thread_index() < n) y[thread_index()] = tile[block - 1 - threadIdx.x];
}

__global__ void follow(float* y, const float* const* rows) { y[thread_index()] += rows[0][thread_index()]; }
__global__ void fetch(float* y, cudaTextureObject_t x) { y[thread_index()] += tex1Dfetch<float>(x, thread_index()); }

__global__ void spin(long long nanoseconds) {
  const auto now = [] {
    long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const long long start = now(); now() - start < nanoseconds;) {
  }
}

float* numbers(int n) {
  std::vector<float> data(n);
  for (int i = 0; i < n; ++i) data[i] = i % 1001;
  float* copy = nullptr;
  cudaMalloc(&copy, n * sizeof(float));
  cudaMemcpy(copy, data.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  return copy;
}

void launch_by_driver(float* y) {
  decltype(&cuLaunchKernel) launch = nullptr;
  cudaGetDriverEntryPointByVersion("cuLaunchKernel", reinterpret_cast<void**>(&launch), 12000,
                                   cudaEnablePerThreadDefaultStream);
  CUfunction function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(by_driver));
  struct {
    float* y;
    int n;
  } packed{y, count};
  size_t bytes = sizeof packed.y + sizeof packed.n;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  launch(function, grid, 1, 1, block, 1, 1, 0, nullptr, nullptr, extra);
}

void launch_by_graph(float* y) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  by_graph<<<grid, block, 0, stream>>>(y, count);
  cudaGraph_t graph;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph);
  for (int turn = 0; turn < 3; ++turn) cudaGraphLaunch(ready, stream);
}

void every_way() {
  if (fork() == 0) {
    by_child<<<grid, block>>>(numbers(count), count);
    std::exit(cudaDeviceSynchronize());
  }
  wait(nullptr);
  float* y = numbers(count);
  int n = count;
  cudaFuncSetCacheConfig(by_runtime, cudaFuncCachePreferEqual);
  for (int turn = 0; turn < 2; ++turn) by_runtime<<<grid, block>>>(y, n);
  launch_by_driver(y);
  std::thread([&] { by_thread<<<grid, block>>>(y, n); }).join();
  launch_by_graph(y);
  cudaFuncSetAttribute(by_extended, cudaFuncAttributePreferredSharedMemoryCarveout, 25);
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {2, 1, 1}}};
  int has_clusters = 0;
  cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, 0);
  const cudaLaunchConfig_t config{grid, block, 512, nullptr, &cluster, static_cast<unsigned>(has_clusters)};
  cudaLaunchKernelEx(&config, by_extended, y, n);
  void* arguments[] = {&y, &n};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(by_cooperative), 8, block, arguments);
}

void every_kind_of_data() {
  float* arena = numbers(4 * count);
  const float values[] = {0.25f, 3};
  const float* table = numbers(count);
  cudaMemcpyToSymbol(weights, values, sizeof values);
  cudaMemcpyToSymbol(offsets, &table, sizeof table);
  blend<2><<<grid / 2, block>>>(arena, View{2, arena + count, 0.1f}, arena + 4 * count, count);
  reverse_tiles<<<grid, block>>>(arena, count);

  float* managed = nullptr;
  cudaMallocManaged(&managed, count * sizeof(float));
  by_runtime<<<grid, block>>>(managed, count);
  float* pooled = nullptr;
  cudaMallocAsync(&pooled, count * sizeof(float), nullptr);
  cudaMemsetAsync(pooled, 0, count * sizeof(float));
  by_driver<<<grid, block>>>(pooled, count);
  float* pinned = nullptr;
  cudaMallocHost(&pinned, count * sizeof(float));
  by_thread<<<grid, block>>>(pinned, count);

  inner::add<<<grid, block>>>(arena, 11);
  add<<<grid, block>>>(arena, 22);

  const float** rows = nullptr;
  cudaMalloc(&rows, sizeof table);
  float* hidden = numbers(count);
  cudaMemcpy(rows, &hidden, sizeof hidden, cudaMemcpyHostToDevice);
  follow<<<grid, block>>>(arena, rows);

  cudaResourceDesc resource{.resType = cudaResourceTypeLinear};
  resource.res.linear = {hidden, cudaCreateChannelDesc<float>(), count * sizeof(float)};
  const cudaTextureDesc sampler{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
  fetch<<<grid, block>>>(arena, texture);
}

long peak_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// A long kernel, a pause while a graph is being recorded, and a launch into an allocation of 256 MiB.
// Prints the KiB that this launch adds to the process.
void at_leisure() {
  spin<<<1, 32>>>(500'000'000);
  cudaDeviceSynchronize();
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  cudaGraph_t graph;
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  float* pool = nullptr;
  cudaMalloc(&pool, 256 << 20);
  cudaMemset(pool, 0, 256 << 20);
  const long before_kib = peak_kib();
  by_runtime<<<grid, block>>>(pool + (50 << 20), count);
  std::fprintf(stderr, "%ld\n", peak_kib() - before_kib);
}

// Prints the seconds that the launches take, and the most memory in KiB that the process ever has.
void many(int launches, int nanoseconds) {
  cudaFree(nullptr);
  const auto start = std::chrono::steady_clock::now();
  for (int turn = 0; turn < launches; ++turn) spin<<<1 + turn % 100, 32>>>(nanoseconds);
  cudaDeviceSynchronize();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%.3f %ld\n", elapsed.count(), peak_kib());
}

int main(int argc, char** argv) {
  const std::string scene = argc > 1 ? argv[1] : "";
  if (scene == "ways" || scene == "killed") every_way();
  if (scene == "data") every_kind_of_data();
  if (scene == "leisure") at_leisure();
  if (scene == "many" && argc == 4) many(std::atoi(argv[2]), std::atoi(argv[3]));
  cudaDeviceSynchronize();
  std::printf("%s\n", cudaGetErrorName(cudaGetLastError()));
  std::fflush(stdout);
  if (scene == "killed") {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    std::raise(SIGTERM);
  }
}
