find_package(CUDAToolkit 12.9 REQUIRED)
if(NOT TARGET CUDA::nvrtc)
  message(FATAL_ERROR "The CUDA toolkit in ${CUDAToolkit_TARGET_DIR} has no NVRTC.")
endif()
# CUDA::nvrtc would bring libcuda with it, and the program must start where there is no driver.
add_library(launchtune_nvrtc INTERFACE)
target_link_libraries(launchtune_nvrtc INTERFACE CUDA::toolkit ${CUDA_nvrtc_LIBRARY})

# CUPTI is loaded at run time, so only its headers are needed here.
find_path(LAUNCHTUNE_CUPTI_INCLUDE cupti_range_profiler.h REQUIRED
          HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
