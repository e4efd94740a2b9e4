// Filters an image with 15 x 15 weights. The input is larger than the output by a halo of 14 columns and 14 rows.
// A thread makes TILE_X outputs across, a block's width apart, by TILE_Y adjacent ones down, which share their loads.

#ifndef BLOCK_X
#define BLOCK_X 16
#endif
#ifndef BLOCK_Y
#define BLOCK_Y 16
#endif
#ifndef TILE_X
#define TILE_X 1
#endif
#ifndef TILE_Y
#define TILE_Y 1
#endif
#ifndef USE_SHARED
#define USE_SHARED 1
#endif

constexpr int filter_size = 15;
constexpr int halo = filter_size - 1;
constexpr int patch_width = BLOCK_X * TILE_X;
constexpr int patch_height = BLOCK_Y * TILE_Y;

__constant__ float filter[filter_size][filter_size];

__global__ void convolution(float* out, const float* __restrict__ in, int width, int height) {
  const int left = blockIdx.x * patch_width;
  const int top = blockIdx.y * patch_height;
  // Clamping keeps a patch that overhangs the image inside the input. It changes only sums that are never stored.
  const auto input_row = [&](int y) { return in + min(top + y, height + halo - 1) * (width + halo); };

#if USE_SHARED
  __shared__ float patch[patch_height + halo][patch_width + halo];
  for (int y = threadIdx.y; y < patch_height + halo; y += BLOCK_Y) {
    for (int x = threadIdx.x; x < patch_width + halo; x += BLOCK_X) {
      patch[y][x] = input_row(y)[min(left + x, width + halo - 1)];
    }
  }
  __syncthreads();
  const auto pixels_from = [&](int x, int y) { return &patch[y][x]; };
#else
  const auto pixels_from = [&](int x, int y) { return input_row(y) + min(left + x, width - 1); };
#endif

  float sums[TILE_Y][TILE_X] = {};
#pragma unroll
  for (int row = 0; row < TILE_Y + halo; ++row) {
#pragma unroll
    for (int tx = 0; tx < TILE_X; ++tx) {
      const float* pixels = pixels_from(threadIdx.x + tx * BLOCK_X, threadIdx.y * TILE_Y + row);
#pragma unroll
      for (int ty = 0; ty < TILE_Y; ++ty) {
        if (row < ty || row - ty >= filter_size) continue;
#pragma unroll
        for (int column = 0; column < filter_size; ++column) sums[ty][tx] += pixels[column] * filter[row - ty][column];
      }
    }
  }

#pragma unroll
  for (int ty = 0; ty < TILE_Y; ++ty) {
#pragma unroll
    for (int tx = 0; tx < TILE_X; ++tx) {
      const int x = left + threadIdx.x + tx * BLOCK_X;
      const int y = top + threadIdx.y * TILE_Y + ty;
      if (x < width && y < height) out[y * width + x] = sums[ty][tx];
    }
  }
}
