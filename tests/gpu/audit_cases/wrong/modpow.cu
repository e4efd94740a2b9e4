// BITS below 32 ignores the high bits of the exponent.
__global__ void modpow(unsigned* out, const unsigned* e, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned k = e[i], r = 1, b = 3 + i % 1000;
  for (int j = 0; j < BITS; j++) {
    r = r * (k >> j & 1 ? b : 1) % 65521;
    b = b * b % 65521;
  }
  out[i] = r;
}
