// Looks keys up in a count-min sketch, and counts how often each estimate occurs. The sketch is read at random, so it
// is fast only while it stays in L1, and the counts in shared memory compete for the same room.
constexpr int rows = 8;
constexpr int column_bits = 12;
constexpr int bins = 8192;

__global__ void sketch(unsigned* counts, const unsigned* table, const unsigned* keys, int n) {
  __shared__ unsigned own_counts[bins];
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) own_counts[bin] = 0;
  __syncthreads();

  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned hash = keys[i];
    unsigned estimate = bins - 1;
    for (int row = 0; row < rows; row++) {
      hash = (hash ^ hash >> 15) * 0x2c1b3c6dU + row;
      estimate = min(estimate, table[row << column_bits | hash >> (32 - column_bits)]);
    }
    atomicAdd(&own_counts[estimate], 1);
  }
  __syncthreads();

  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) {
    if (own_counts[bin] > 0) atomicAdd(&counts[bin], own_counts[bin]);
  }
}
