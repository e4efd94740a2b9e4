// Transposes through a tile in shared memory, so that both the loads and the stores are coalesced.

#ifndef BLOCK
#define BLOCK 256
#endif
#ifndef TILE_WIDTH
#define TILE_WIDTH 32
#endif
#ifndef TILE_HEIGHT
#define TILE_HEIGHT 32
#endif
#ifndef PADDING
#define PADDING 1
#endif

static_assert(TILE_WIDTH * TILE_HEIGHT % BLOCK == 0, "the block must cover the tile in whole steps");

__global__ void transpose(float* out, const float* in, int width, int height) {
  // Without padding, the cells of a column fall in the same banks.
  __shared__ float tile[TILE_HEIGHT][TILE_WIDTH + PADDING];
  const int left = blockIdx.x * TILE_WIDTH;
  const int top = blockIdx.y * TILE_HEIGHT;

#pragma unroll
  for (int first = 0; first < TILE_WIDTH * TILE_HEIGHT; first += BLOCK) {
    const int x = (first + threadIdx.x) % TILE_WIDTH;
    const int y = (first + threadIdx.x) / TILE_WIDTH;
    if (left + x < width && top + y < height) tile[y][x] = in[(top + y) * width + left + x];
  }
  __syncthreads();

#pragma unroll
  for (int first = 0; first < TILE_WIDTH * TILE_HEIGHT; first += BLOCK) {
    const int x = (first + threadIdx.x) / TILE_HEIGHT;
    const int y = (first + threadIdx.x) % TILE_HEIGHT;
    if (left + x < width && top + y < height) out[(left + x) * height + top + y] = tile[y][x];
  }
}
