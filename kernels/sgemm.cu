// C = A B for row-major matrices: A is m x k, and B is k x n. A block makes TILE_M x TILE_N of C, taking TILE_K of the
// inner dimension at a time through shared memory. Each thread keeps THREAD_M x THREAD_N sums in registers.

#ifndef TILE_M
#define TILE_M 128
#endif
#ifndef TILE_N
#define TILE_N 128
#endif
#ifndef TILE_K
#define TILE_K 8
#endif
#ifndef THREAD_M
#define THREAD_M 8
#endif
#ifndef THREAD_N
#define THREAD_N 8
#endif
#ifndef VECTOR
#define VECTOR 4
#endif
#ifndef PADDING
#define PADDING 4
#endif
#ifndef UNROLL
#define UNROLL 8
#endif

constexpr int threads_m = TILE_M / THREAD_M;
constexpr int threads_n = TILE_N / THREAD_N;
constexpr int threads = threads_m * threads_n;
constexpr int unrolled_steps = UNROLL;  // nvcc expands no macros in a pragma

static_assert(THREAD_M % VECTOR == 0 && THREAD_N % VECTOR == 0, "a thread's cells must be whole vectors");

// One thread's share of a Rows x Columns piece of a matrix, on its way to shared memory.
template <int Rows, int Columns>
struct Share {
  static_assert(Rows * Columns % threads == 0, "the block must cover the piece in whole steps");
  static constexpr int count = Rows * Columns / threads;
  float values[count];

  __device__ static int row(int i) { return (i * threads + threadIdx.x) / Columns; }
  __device__ static int column(int i) { return (i * threads + threadIdx.x) % Columns; }

  __device__ void load(const float* matrix, int height, int width, int top, int left) {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const int y = top + row(i);
      const int x = left + column(i);
      values[i] = y < height && x < width ? matrix[y * width + x] : 0;
    }
  }
};

// Where a thread's i-th row or column lies in the tile. Threads take turns at runs of VECTOR cells, so that one
// instruction reads a run, and a warp's runs lie in different banks.
__device__ int place(int i, int thread, int thread_count) {
  return (i / VECTOR * thread_count + thread) * VECTOR + i % VECTOR;
}

__global__ void __launch_bounds__(threads)
    sgemm(float* c, const float* __restrict__ a, const float* __restrict__ b, int m, int n, int k) {
  __shared__ __align__(16) float a_tile[TILE_K][TILE_M + PADDING];  // transposed, and padded for the stores that do it
  __shared__ __align__(16) float b_tile[TILE_K][TILE_N];
  const int top = blockIdx.y * TILE_M;
  const int left = blockIdx.x * TILE_N;
  const int thread_m = threadIdx.x / threads_n;
  const int thread_n = threadIdx.x % threads_n;

  Share<TILE_M, TILE_K> a_share;
  Share<TILE_K, TILE_N> b_share;
  a_share.load(a, m, k, top, 0);
  b_share.load(b, k, n, 0, left);

  float sums[THREAD_M][THREAD_N] = {};
  for (int depth = 0; depth < k; depth += TILE_K) {
#pragma unroll
    for (int i = 0; i < a_share.count; ++i) a_tile[a_share.column(i)][a_share.row(i)] = a_share.values[i];
#pragma unroll
    for (int i = 0; i < b_share.count; ++i) b_tile[b_share.row(i)][b_share.column(i)] = b_share.values[i];
    __syncthreads();

    // The next pieces travel while these are multiplied.
    a_share.load(a, m, k, top, depth + TILE_K);
    b_share.load(b, k, n, depth + TILE_K, left);

#pragma unroll unrolled_steps
    for (int step = 0; step < TILE_K; ++step) {
#pragma unroll
      for (int i = 0; i < THREAD_M; ++i) {
#pragma unroll
        for (int j = 0; j < THREAD_N; ++j) {
          sums[i][j] += a_tile[step][place(i, thread_m, threads_m)] * b_tile[step][place(j, thread_n, threads_n)];
        }
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < THREAD_M; ++i) {
#pragma unroll
    for (int j = 0; j < THREAD_N; ++j) {
      const int y = top + place(i, thread_m, threads_m);
      const int x = left + place(j, thread_n, threads_n);
      if (y < m && x < n) c[y * n + x] = sums[i][j];
    }
  }
}

__global__ void sgemm_naive(float* c, const float* a, const float* b, int m, int n, int k) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y >= m || x >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[y * k + i] * b[i * n + x];
  c[y * n + x] = sum;
}
