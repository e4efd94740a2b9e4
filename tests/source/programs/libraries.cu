// Every device library at once, under parameters whose names those libraries use themselves.
#include <cstdint>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuComplex.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <curand_kernel.h>
#include <math_constants.h>
#include <mma.h>
#include <thrust/device_vector.h>

#include <array>
#include <cmath>
#include <complex>
#include <cub/cub.cuh>
#include <cuda/atomic>
#include <cuda/std/cmath>
#include <limits>
#include <utility>

namespace cg = cooperative_groups;
using namespace nvcuda;
using namespace std;

struct First {
  __host__ __device__ float operator()(thrust::tuple<float, float> t) const { return thrust::get<0>(t); }
};

__global__ void everything(T* out, uint64_t n, const __grid_constant__ CUtensorMap map) {
  using Reduce = cub::BlockReduce<T, BLOCK_THREADS>;
  __shared__ typename Reduce::TempStorage storage;
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  curandStatePhilox4_32_10_t state;
  curand_init(1, threadIdx.x, 0, &state);
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> tile;
  wmma::fill_fragment(tile, x);
  const std::array<T, size> pair{curand_uniform(&state), CUDART_PI_F};
  static_assert(std::is_same_v<std::uint64_t, cuda::std::uint64_t> && std::is_same_v<std::make_signed_t<uint>, int>);

  out[0] = Reduce(storage).Sum(out[threadIdx.x]) + cg::reduce(warp, tile.x[0], cg::plus<T>());
  out[1] = std::abs(std::complex<T>(pair[0], pair[1])) + cuCrealf(make_cuComplex(width, N));
  out[2] = min(numeric_limits<T>::max(), INFINITY) + sqrt(n) + fmax(out[3], 1) + cuda::std::exp(out[4]) + INT_MAX;
}

int main() { thrust::device_vector<int> numbers(3); }
