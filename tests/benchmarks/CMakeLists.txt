# Benchmarks print figures. None is a test, since times depend on the machine.
add_executable(search_benchmark search_benchmark.cpp)
target_link_libraries(search_benchmark PRIVATE launchtune_search)

add_executable(retime retime.cpp)
target_link_libraries(retime PRIVATE launchtune_run)
launchtune_use_precompiled(retime model)

add_custom_command(OUTPUT saxpy_tuned.hpp DEPENDS launchtune_cli
                   COMMAND launchtune_cli header ${PROJECT_SOURCE_DIR}/configs/saxpy.tuned.toml --embed -o saxpy_tuned.hpp)
add_executable(launch_benchmark launch_benchmark.cpp saxpy_tuned.hpp)
target_include_directories(launch_benchmark SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(launch_benchmark PRIVATE launchtune launchtune_settings fmt::fmt CUDA::cuda_driver)
