// Sums at most CAP terms, so CAP 16 is wrong once there are more than 16.
__global__ void series(float* out, const float* x, const float* coef, int n, int terms) {
  __shared__ float c[CAP];
  if (threadIdx.x < CAP) c[threadIdx.x] = threadIdx.x < terms ? coef[threadIdx.x] : 0;
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float v = x[i], a = 0;
  for (int j = 0; j < CAP; j++) a += c[j] * rsqrtf(v * v + (j + 1));
  out[i] = a;
}
