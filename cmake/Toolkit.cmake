find_package(CUDAToolkit 12.9 REQUIRED)
if(NOT TARGET CUDA::nvrtc)
  message(FATAL_ERROR "The CUDA toolkit in ${CUDAToolkit_TARGET_DIR} has no NVRTC.")
endif()

# All of CUDA is loaded at run time, from any toolkit of version 12 or 13, so only the headers are needed here.
find_path(LAUNCHTUNE_CUPTI_INCLUDE cupti_range_profiler.h REQUIRED
          HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
