// NATIVE 1 orders floats by their bits, which is backwards where a whole pool is negative.
__global__ void poolmax(float* out, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int* p = (int*)out + i / 4;
  float v = x[i];
  if (NATIVE) {
    atomicMax(p, __float_as_int(v));
    return;
  }
  int old = *p;
  while (__int_as_float(old) < v) {
    int seen = atomicCAS(p, old, __float_as_int(v));
    if (seen == old) break;
    old = seen;
  }
}
