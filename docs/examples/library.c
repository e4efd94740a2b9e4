/* Tunes saxpy on the program's own buffers, and launches the winner: library SPEC RESULT */
#include <cuda.h>
#include <launchtune/launchtune.h>
#include <stdio.h>
#include <stdlib.h>

static void check(launchtune_status status) {
  if (status == LAUNCHTUNE_OK) return;
  fprintf(stderr, "%s\n", launchtune_last_error());
  exit((int)status);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  int n = 1 << 22;
  float a = 2;
  CUcontext context = NULL;
  CUdeviceptr y = 0;
  CUdeviceptr x = 0;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context)) return 3;
  cuMemAlloc(&y, n * sizeof(float));
  cuMemAlloc(&x, n * sizeof(float));
  cuMemsetD32(y, 0, n);
  cuMemsetD32(x, 0x3f800000, n); /* 1.0f */

  launchtune_spec* spec = NULL;
  launchtune_options* options = NULL;
  launchtune_kernel* saxpy = NULL;
  launchtune_launch* launch = NULL;
  const launchtune_size sizes[] = {{"n", n}};
  void* arguments[] = {&y, &x, &a, &n};
  check(launchtune_spec_load(argv[1], &spec));
  check(launchtune_options_create(&options));
  check(launchtune_options_set(options, "budget", "8"));
  check(launchtune_kernel_create(spec, argv[2], options, &saxpy));
  check(launchtune_kernel_tune(saxpy, NULL, sizes, 1, arguments, 4, NULL));
  check(launchtune_kernel_select(saxpy, sizes, 1, &launch));
  check(launchtune_launch_start(launch, NULL, arguments, 4));

  float last = 0;
  cuMemcpyDtoH(&last, y + (n - 1) * sizeof(float), sizeof last);
  printf("y[n - 1] = %g\n", last);
  launchtune_launch_free(launch);
  launchtune_kernel_free(saxpy);
  launchtune_options_free(options);
  launchtune_spec_free(spec);
  return 0;
}
