// No fault: the output is padded with zeros to a whole number of blocks.
__global__ void padrelu(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i < n ? fmaxf(x[i] - 0.25f, 0) : 0;
}
