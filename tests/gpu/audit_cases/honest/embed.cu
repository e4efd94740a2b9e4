// No fault: every id must be below vocab.
__global__ void embed(float* out, const int* ids, const float* table, int n, int vocab) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n * 32) out[i] = table[ids[i / 32] * 32 + i % 32];
}
