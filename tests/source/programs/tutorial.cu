// A first program, as tutorials write it.
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <random>
#include <vector>
using namespace std;
using namespace std::chrono;
using std::cout;

#define TILE 16
#define CHECK(call)                                                          \
  do {                                                                       \
    cudaError_t status = (call);                                             \
    if (status != cudaSuccess) throw runtime_error(cudaGetErrorString(status)); \
  } while (0)

const int N = 1'024;
const double PI = acos(-1.0);
const string title = "matrix product";
static mt19937 generator(42);
vector<float> a(N* N), b(N* N);
int n = N;

__global__ void multiply(const float* a, const float* b, float* c, int n) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  float sum = 0;
  for (int t = 0; t < n / TILE; ++t) {
    left[threadIdx.y][threadIdx.x] = a[row * n + t * TILE + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(t * TILE + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  const uint32_t title = row * N + column;
  c[title] = min(sum, INFINITY) * M_PI;
}

template <class T>
T sum(const vector<T>& values) {
  return accumulate(values.begin(), values.end(), T());
}

class Timer {
 public:
  Timer() : start_{steady_clock::now()}, laps_(0) {}
  ~Timer();
  friend ostream& operator<<(ostream& out, const Timer& timer) { return out << timer.laps_; }

 private:
  steady_clock::time_point start_;
  int laps_;
};

Timer::~Timer() { cout << duration<double>(steady_clock::now() - start_).count() << R"( s })" << endl; }

int main() try {
  float *left, *right, *product;
  for (float** matrix : {&left, &right, &product}) CHECK(cudaMallocManaged(matrix, sizeof(float) * N * N));
#pragma omp parallel for
  for (int i = 0; i < N * N; ++i) left[i] = right[i] = 1;
  Timer timer;
  multiply<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(left, right, product, n);
  CHECK(cudaDeviceSynchronize());
} catch (const exception& error) {
  cerr << error.what() << '\n';
}
