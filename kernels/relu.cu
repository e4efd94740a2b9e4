// A stack of leaky ReLUs, each of which scales positive values by `gain` and the rest by `leak`. Both factors are
// positive, so a value stays on the side where it starts. One layer would show nothing: the compiler removes a branch
// that short by itself.

__global__ void relu_branching(float* out, const float* in, int n, int layers, float gain, float leak) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float value = in[i];
  if (value > 0) {
    for (int layer = 0; layer < layers; ++layer) value *= gain;
  } else {
    for (int layer = 0; layer < layers; ++layer) value *= leak;
  }
  out[i] = value;
}

__global__ void relu_branch_free(float* out, const float* in, int n, int layers, float gain, float leak) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float value = in[i];
  const float slope = value > 0 ? gain : leak;
  for (int layer = 0; layer < layers; ++layer) value *= slope;
  out[i] = value;
}
