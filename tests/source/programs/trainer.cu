// A layer of a network trainer, with a host library's header and several precisions.
#include <cublas_v2.h>
#include <float.h>
#include <stdio.h>

#include <string>
#include <type_traits>

#if defined(ENABLE_FP32)
typedef float floatX;
#define LOW_PRECISION CUDA_R_32F
#else
typedef __nv_bfloat16 floatX;
#define LOW_PRECISION CUDA_R_16BF
#endif

static cublasHandle_t handle;
static size_t workspace_bytes = 32 * 1024 * 1024;
const cudaDataType precision = LOW_PRECISION;
extern cudaDeviceProp properties;
constexpr std::bool_constant<true> True;

template <class T>
__host__ __device__ T ceil_div(T a, T b) { return (a + b - 1) / b; }

inline void check(cudaError_t error, const char* file, int line) {
  if (error != cudaSuccess) printf("%s:%d %s\n", file, line, cudaGetErrorString(error)), exit(EXIT_FAILURE);
}

template <class Element>
struct alignas(16) Packed {
  Packed() = default;
  __device__ explicit Packed(int4 bits) { memcpy(&payload, &bits, sizeof bits); }
  __device__ Element& operator[](int i) { return payload[i]; }
  std::string describe() const { return std::to_string(size); }
  static constexpr const size_t size = sizeof(int4) / sizeof(Element);
  Element payload[size];
};
typedef Packed<floatX> x128;

using Reduction = float (*)(float);
__device__ inline float warp_max(float x) {
  for (int offset = 16; offset > 0; offset /= 2) x = fmaxf(x, __shfl_xor_sync(0xffffffff, x, offset));
  return x;
}

template <Reduction reduce, bool Scale>
__device__ float reduced(float x, std::bool_constant<Scale>) { return reduce(x) * (Scale ? 0.5f : 1); }

__global__ void __launch_bounds__(256, 2) row_max(float* out, const floatX* in, int width) {
  float best = -FLT_MAX;
  for (int i = threadIdx.x; i < ceil_div<int>(width, x128::size); i += blockDim.x) {
    x128 packed(__ldcs(reinterpret_cast<const int4*>(in) + i));
    for (int k = 0; k < x128::size; ++k) best = fmaxf(best, (float)packed[k]);
  }
  out[blockIdx.x] = reduced<warp_max>(best, True);
}

void forward(float* out, const floatX* in, int width, cudaStream_t stream = nullptr) {
  cublasCreate(&handle);
  row_max<<<1, 256, 0, stream>>>(out, in, width);
  check(cudaGetLastError(), __FILE__, __LINE__);
}
