// SHIFT 0 skips the pass that finds the maximum, so inputs above 88 overflow.
__global__ void logsumexp(float* out, const float* x, int n, int depth) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float m = 0, s = 0;
  if (SHIFT) {
    m = x[i];
    for (int j = 1; j < depth; j++) m = fmaxf(m, x[(size_t)j * n + i]);
  }
  for (int j = 0; j < depth; j++) s += expf(x[(size_t)j * n + i] - m);
  out[i] = m + logf(s);
}
