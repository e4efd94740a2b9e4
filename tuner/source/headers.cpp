#include <algorithm>

#include "drivers/system/files.hpp"
#include "tuner/source/library.hpp"

namespace lt::cxx {
namespace {

bool is_host_header(std::string_view header) {
  const bool standard = header.find_first_of("./") == std::string_view::npos && !starts_with_any(header, "cuda nv");
  const bool library = starts_with_any(
      header,
      "cublas cudnn cufft cusparse cusolver cutensor cupti curand.h nccl npp nvtx nvToolsExt nvml nvrtc nvjpeg "
      "cudaProfiler cudaGL cuda_profiler_api cuda_gl_interop cuda_occupancy thrust/ cub/device/ cub/util_allocator "
      "torch/ ATen/ c10/ THC/ pybind11/ nanobind/ Python.h numpy/ opencv boost/ gtest/ benchmark/ GL/ GLFW/ mpi.h "
      "omp.h stdarg.h EGL/ GLES vulkan/ X11/ drm_ xf86drm d3d D3D dxgi "
      "immintrin.h x86intrin.h xmmintrin.h emmintrin.h sys/ bits/ windows.h conio.h helper_cuda helper_functions.h "
      "helper_timer.h helper_string.h helper_image.h helper_gl.h");
  // A distribution may put the toolkit's headers among the system's.
  std::error_code ignored;
  const bool system = !starts_with_any(header, "cu nv sm_ crt/ cooperative_groups mma.h math_ device_ vector_") &&
                      is_regular_file("/usr/include" / Path(header), ignored);
  return standard || library || system;
}

}  // namespace

bool is_needless_header(std::string_view header, const Names& names) {
  const auto mentions = [&](std::string_view prefixes) {
    return std::ranges::any_of(names, [&](std::string_view name) { return starts_with_any(name, prefixes); });
  };
  // These four take longer to read than most kernels take to compile.
  if (header == "cuda.h") return !mentions("CUDA_VERSION CUtensor CU_ CUdeviceptr cuuint");
  if (header == "cub/cub.cuh") return !names.contains("cub") && !names.contains("cuda") && !mentions("CUB_");
  if (header == "curand_kernel.h") return !mentions("curand skipahead CURAND");
  if (header.starts_with("cooperative_groups")) return !names.contains("cooperative_groups") && !names.contains("cuda");

  return !among(header, "assert.h cassert") && is_host_header(header);
}

}  // namespace lt::cxx
