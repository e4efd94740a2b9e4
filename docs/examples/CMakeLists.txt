# launchtune's tests build this folder. By itself it builds against an installation, beside configs/ and kernels/.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET launchtune::launchtune)
  project(examples LANGUAGES CXX)
  find_package(launchtune REQUIRED)
endif()
find_package(CUDAToolkit REQUIRED)

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_ARCHITECTURES 90)
set(CMAKE_CUDA_STANDARD 17)
enable_language(C CUDA)

add_executable(example_constants constants.cu)
launchtune_add_header(example_constants RESULT ../../configs/convolution.tuned.toml MACROS sm_90)
target_include_directories(example_constants PRIVATE ../../kernels)
target_link_libraries(example_constants PRIVATE CUDA::cuda_driver)

add_executable(example_embedded embedded.cpp)
launchtune_add_header(example_embedded RESULT ../../configs/convolution.tuned.toml EMBED)

add_executable(example_library library.cpp)
target_link_libraries(example_library PRIVATE launchtune::launchtune CUDA::cuda_driver)

add_executable(example_library_c library.c)
target_link_libraries(example_library_c PRIVATE launchtune::launchtune CUDA::cuda_driver)
