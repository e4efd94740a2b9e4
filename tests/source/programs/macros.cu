// Kernels, traits and launchers that macros write.
#include <cstdio>
#include <stdexcept>

#define BEGIN_NAMESPACE namespace ops {
#define END_NAMESPACE }
#define KERNEL(name) extern "C" __global__ void name
#define FOR_EACH_THREAD(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

#define WIDTH_OF(type, lanes)                \
  template <>                                \
  struct Width<type> {                       \
    static constexpr int value = lanes;      \
    static const char* name() { return #type; } \
  }

#define BINARY(name, op)                                                       \
  __global__ void name##_kernel(float* out, const float* in, int n) {          \
    FOR_EACH_THREAD(i, n) out[i] = out[i] op in[i] * Width<float>::value;      \
  }                                                                            \
  void name(float* out, const float* in, int n) {                              \
    name##_kernel<<<(n + 255) / 256, 256>>>(out, in, n);                       \
    if (cudaGetLastError() != cudaSuccess) throw std::runtime_error(#name);    \
  }

#define FOR_TYPES(X) X(float) X(double)
#define INSTANTIATE(T) template void fill<T>(T*, int);

BEGIN_NAMESPACE

template <class T>
struct Width {
  static constexpr int value = 1;
};
WIDTH_OF(float, 4);

BINARY(add, +)
BINARY(scale, *)

template <class T>
__global__ void fill_kernel(T* out, int n) { FOR_EACH_THREAD(i, n) out[i] = Width<T>::value; }
template __global__ void fill_kernel<int>(int*, int);

template <class T>
void fill(T* out, int n) { fill_kernel<<<1, 32>>>(out, n); }
FOR_TYPES(INSTANTIATE)

END_NAMESPACE

KERNEL(clear)(float* out, int n) { FOR_EACH_THREAD(i, n) out[i] = 0; }
