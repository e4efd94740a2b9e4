/* launchtune for C99, and for any language that can call C. docs/library.md describes what each call does.
 *
 * Each call that can fail returns a status, and then launchtune_last_error says why. What a call gives through its last
 * parameter is yours to free. Each `free` takes NULL. */
#ifndef LAUNCHTUNE_H
#define LAUNCHTUNE_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The values are the command line's exit statuses. */
typedef enum launchtune_status {
  LAUNCHTUNE_OK = 0,
  LAUNCHTUNE_FAILED = 1,
  LAUNCHTUNE_BAD_INPUT = 2,
  LAUNCHTUNE_NO_GPU = 3,
  LAUNCHTUNE_CANCELLED = 130
} launchtune_status;

typedef struct launchtune_spec launchtune_spec;
typedef struct launchtune_options launchtune_options;
typedef struct launchtune_result launchtune_result;
typedef struct launchtune_kernel launchtune_kernel;
typedef struct launchtune_launch launchtune_launch;

typedef struct launchtune_size {
  const char* name;
  int64_t value;
} launchtune_size;

typedef struct launchtune_shape {
  unsigned grid[3];
  unsigned block[3];
  size_t shared_bytes;
} launchtune_shape;

/* Of this thread's last call that failed. It lasts until the next one does. */
const char* launchtune_last_error(void);

launchtune_status launchtune_spec_load(const char* path, launchtune_spec** spec);
/* `source` is the text of kernel.source, or NULL to read that file. */
launchtune_status launchtune_spec_parse(const char* text, const char* source, launchtune_spec** spec);
void launchtune_spec_free(launchtune_spec* spec);

/* Wherever a call takes options, NULL means the defaults. */
launchtune_status launchtune_options_create(launchtune_options** options);
/* As on the command line: ("budget", "200"), ("time-limit", "5"), ("size", "n=2**20"), ("fresh", "true"). */
launchtune_status launchtune_options_set(launchtune_options* options, const char* name, const char* value);
/* Tuning asks this many times a second, and ends with LAUNCHTUNE_CANCELLED once it returns other than 0. */
launchtune_status launchtune_options_set_cancel(launchtune_options* options, int (*cancelled)(void* data), void* data);
void launchtune_options_free(launchtune_options* options);

launchtune_status launchtune_tune(const launchtune_spec* spec, const launchtune_options* options,
                                  launchtune_result** result);
/* These two texts last as long as the result. */
const char* launchtune_result_summary(const launchtune_result* result);
const char* launchtune_result_json(const launchtune_result* result);
/* There is a winner for each set of sizes. Either of the last two may be NULL. */
size_t launchtune_result_count(const launchtune_result* result);
launchtune_status launchtune_result_best(const launchtune_result* result, size_t index, launchtune_shape* shape,
                                         double* time_us);
launchtune_status launchtune_result_save(const launchtune_result* result, const char* path);
void launchtune_result_free(launchtune_result* result);

/* The result file need not exist yet. */
launchtune_status launchtune_kernel_create(const launchtune_spec* spec, const char* result_path,
                                           const launchtune_options* options, launchtune_kernel** kernel);
/* A stream is a cudaStream_t or a CUstream. As for cuLaunchKernel, each argument is the address of its value, which
 * must have the kernel's own type: only their number can be checked. `result` may be NULL. */
launchtune_status launchtune_kernel_tune(launchtune_kernel* kernel, void* stream, const launchtune_size* sizes,
                                         size_t size_count, void* const* arguments, size_t argument_count,
                                         launchtune_result** result);
launchtune_status launchtune_kernel_set_constant(launchtune_kernel* kernel, const char* name, const void* data,
                                                 size_t bytes);
launchtune_status launchtune_kernel_select(const launchtune_kernel* kernel, const launchtune_size* sizes,
                                           size_t size_count, launchtune_launch** launch);
void launchtune_kernel_free(launchtune_kernel* kernel);

launchtune_status launchtune_launch_shape(const launchtune_launch* launch, launchtune_shape* shape);
launchtune_status launchtune_launch_start(const launchtune_launch* launch, void* stream, void* const* arguments,
                                          size_t argument_count);
void launchtune_launch_free(launchtune_launch* launch);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
