// An extension for PyTorch, whose headers need not be installed.
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

#define CHECK_INPUT(x) TORCH_CHECK(x.is_cuda(), #x " must be on the GPU")
using namespace torch::indexing;
using Tensor = at::Tensor;

namespace {
template <typename scalar_t>
__device__ __forceinline__ scalar_t sigmoid(scalar_t z) { return 1.0 / (1.0 + exp(-z)); }

template <class T> struct Native { using type = T; };
template <> struct Native<at::Half> { using type = half; };
__device__ inline float widen(c10::Half x) { return x; }

template <typename scalar_t>
__global__ void gate(const scalar_t* __restrict__ in, typename Native<scalar_t>::type* out, int64_t count) {
  const int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = sigmoid(in[i]);
}
}  // namespace

std::vector<Tensor> forward(Tensor in, c10::optional<Tensor> bias = {}) {
  CHECK_INPUT(in);
  auto out = torch::empty_like(in);
  AT_DISPATCH_FLOATING_TYPES(in.scalar_type(), "gate", ([&] {
    gate<scalar_t><<<64, 256>>>(in.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), in.numel());
  }));
  return {out};
}

REGISTER_DISPATCH(gate_stub, &forward)
TORCH_LIBRARY(gates, m) { m.def("forward", forward); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward, "A gate"); }
