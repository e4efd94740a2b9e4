// Decodes a dictionary-coded column. The lookups are scattered, so each block first copies the whole dictionary to
// shared memory, and then stays for many codes to pay that back.

#ifndef ITEMS
#define ITEMS 4
#endif

__global__ void dictionary(float* __restrict__ out, const unsigned short* __restrict__ codes, int n,
                           const float* __restrict__ entries, int entry_count) {
  extern __shared__ float shared_entries[];
  for (int i = threadIdx.x; i < entry_count; i += blockDim.x) shared_entries[i] = entries[i];
  __syncthreads();

  const int span = blockDim.x * ITEMS;
  for (int first = blockIdx.x * span + threadIdx.x; first < n; first += gridDim.x * span) {
    // All loads come first, so that they wait for memory together.
    int batch[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
      const int i = first + item * blockDim.x;
      batch[item] = i < n ? codes[i] : 0;
    }
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
      const int i = first + item * blockDim.x;
      if (i < n) out[i] = shared_entries[batch[item]];
    }
  }
}
