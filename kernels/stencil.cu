// The mean of a cell and its four neighbours. Cells past an edge repeat the edge.

__global__ void stencil_global(float* out, const float* in, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const auto at = [&](int column, int row) { return in[row * width + column]; };
  const float across = at(max(x - 1, 0), y) + at(min(x + 1, width - 1), y);
  const float down = at(x, max(y - 1, 0)) + at(x, min(y + 1, height - 1));
  out[y * width + x] = 0.2f * (at(x, y) + across + down);
}

// The texture unit does the clamping.
__global__ void stencil_texture(float* out, cudaTextureObject_t in, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const auto at = [&](int column, int row) { return tex2D<float>(in, column + 0.5f, row + 0.5f); };
  const float across = at(x - 1, y) + at(x + 1, y);
  const float down = at(x, y - 1) + at(x, y + 1);
  out[y * width + x] = 0.2f * (at(x, y) + across + down);
}
