/* A stencil in the manner of the old C benchmark suites. */
#include <assert.h>
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>
#ifdef _WIN32
#include <windows.h>
#endif

#ifdef WORK_GROUP
#define BLOCK_SIZE WORK_GROUP
#else
#define BLOCK_SIZE 16
#endif
#define IN_RANGE(x, low, high) ((x) >= (low) && (x) <= (high))
#define fp float

#if 0
This version didn't converge { and isn't used.
#endif

typedef struct { int rows, columns; fp step; } grid_t;
typedef struct node { struct node* next; FILE* file; } node_t;
typedef enum { COLD, HOT = 5 } state_t;
typedef void (*reporter_t)(const char*, ...);
enum { HALO = 1 };

float ambient = 80.0, *temperature;
char* output_name = NULL;
struct timeval start, end;
static struct { int verbose; } options = {0};
void (*on_error)(int) = exit;
__constant__ fp weights[3] = {0.25f, 0.5f, 0.25f};
__device__ unsigned hot_cells;

#ifdef __cplusplus
extern "C" {
#endif
void run(int argc, char** argv);
double seconds(void) {
  gettimeofday(&end, NULL);
  return end.tv_sec + 1e-6 * end.tv_usec;
}

#ifdef IN_PLACE
__global__ void relax(fp* out, grid_t grid) {
  const fp* in = out;
#else
__global__ void relax(const fp* in, fp* out, grid_t grid) {
#endif
  int start = blockIdx.x * BLOCK_SIZE + threadIdx.x, end = grid.columns - 1 - HALO;
  if (!IN_RANGE(start, HALO, end)) return;
  fp ambient = 0;
  for (int i = -HALO; i <= HALO; i++) ambient += weights[i + HALO] * in[start + i];
  state_t state = ambient > 100 ? HOT : COLD;
  if (state == HOT) atomicAdd(&hot_cells, 1);
  out[start] = ambient * grid.step / sqrt(grid.rows) + pow(ambient, 2);
}
#ifdef __cplusplus
}
#endif

int main(int argc, char** argv) {
  grid_t grid = {1, 1024, 0.5f};
#ifdef VERBOSE
  if (argc > 1) {
#else
  if (argc > 2) {
#endif
    fprintf(stderr, "usage: %s\n", argv[0]);
  }
  relax<<<1024 / BLOCK_SIZE, BLOCK_SIZE>>>(temperature, temperature, grid);
  return 0;
}
