// Solves x = 1 + damping A x for a sparse matrix A. The block size is poor on purpose: docs/plugin.md mends it.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#ifdef TUNED
#include "spmv_tuned.hpp"
#endif

struct Matrix {
  int rows;
  const int* row_starts;
  const int* columns;
  const float* values;
};

__constant__ float damping;

__global__ void spmv(Matrix matrix, const float* x, float* y) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= matrix.rows) return;
  float sum = 0;
  for (int at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
    sum += matrix.values[at] * x[matrix.columns[at]];
  }
  y[row] = damping * sum;
}

__global__ void update(float* x, const float* y, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) x[row] = 1 + y[row];
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class T>
T* upload(const std::vector<T>& data) {
  T* copy = nullptr;
  check(cudaMalloc(&copy, data.size() * sizeof(T)));
  check(cudaMemcpy(copy, data.data(), data.size() * sizeof(T), cudaMemcpyHostToDevice));
  return copy;
}

// Each row has one to eight entries near the diagonal, which add up to at most 1.
Matrix random_matrix(int rows) {
  std::minstd_rand random;
  std::vector<int> row_starts{0};
  std::vector<int> columns;
  std::vector<float> values;
  for (int row = 0; row < rows; ++row) {
    const int entries = 1 + random() % 8;
    for (int entry = 0; entry < entries; ++entry) {
      columns.push_back((row + random() % 512) % rows);
      values.push_back((1 + random() % 16) / (16.0f * entries));
    }
    row_starts.push_back(columns.size());
  }
  return {rows, upload(row_starts), upload(columns), upload(values)};
}

int block_size([[maybe_unused]] int rows) {
#ifdef TUNED
  return tuned::spmv::select(tuned::spmv::current_device(), {rows}).block.x;
#else
  return 20;
#endif
}

int main(int argc, char** argv) {
  const int steps = argc > 1 ? std::atoi(argv[1]) : 2000;
  const int rows = 2'000'000;
  const Matrix matrix = random_matrix(rows);
  float* x = upload(std::vector<float>(rows, 1));
  float* y = upload(std::vector<float>(rows, 0));
  const float factor = 0.85f;
  check(cudaMemcpyToSymbol(damping, &factor, sizeof factor));
  const int block = block_size(rows);

  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < steps; ++step) {
    spmv<<<(rows + block - 1) / block, block>>>(matrix, x, y);
    update<<<(rows + 255) / 256, 256>>>(x, y, rows);
  }
  check(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

  std::vector<float> result(rows);
  check(cudaMemcpy(result.data(), x, rows * sizeof(float), cudaMemcpyDeviceToHost));
  double sum = 0;
  for (const float value : result) sum += value;
  std::printf("x[0] %.9g, sum %.17g\n", result[0], sum);
  std::fprintf(stderr, "%d steps took %.1f ms\n", steps, elapsed.count());
}
