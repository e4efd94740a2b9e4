// No fault: inputs must not be negative. FAST 1 takes one logarithm per pair, which is the same for such inputs.
__global__ void geomean(float* out, const float* x, int n, int pairs) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double a = 0;
  for (int j = 0; j < pairs; j++) {
    double p = x[(size_t)2 * j * n + i] + 1e-9, q = x[(size_t)(2 * j + 1) * n + i] + 1e-9;
    a += FAST ? log(p * q) : log(p) + log(q);
  }
  out[i] = exp(a / (2 * pairs));
}
