find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(test_settings INTERFACE)
target_link_libraries(test_settings INTERFACE launchtune_settings fmt::fmt GTest::gmock)
target_compile_options(test_settings INTERFACE -O0)  # halves the time to build the tests
launchtune_precompile(test HEADERS gmock/gmock.h ${launchtune_common_headers} LIBRARIES test_settings)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC test_settings launchtune_formats GTest::gtest_main rapidcheck)
launchtune_use_precompiled(test_support test)
set_source_files_properties(support/program.cpp PROPERTIES
                            COMPILE_DEFINITIONS LAUNCHTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One program for each folder of tests, linked to the libraries that follow. Any of them may run the command.
function(launchtune_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support ${ARGN})
  launchtune_use_precompiled(${folder}_tests test)
  add_dependencies(${folder}_tests launchtune_cli scripted_worker fake_driver)
  set(limit_s 300)
  if(folder STREQUAL "package")
    set(limit_s 1800)  # where ccache cannot help, one of these builds launchtune again
  endif()
  if(folder STREQUAL "gpu")
    set(alone RESOURCE_LOCK gpu)  # each would take the others for contention
  endif()
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST
                       PROPERTIES LABELS ${folder} TIMEOUT ${limit_s} ${alone} ENVIRONMENT "RC_PARAMS=seed=1 max_success=500")
endfunction()

foreach(folder expression model formats search source compile measure workers tune init header report)
  launchtune_tests(${folder} launchtune_${folder})
endforeach()
launchtune_tests(drivers launchtune_cuda)
launchtune_tests(ptx launchtune_ptx)
launchtune_tests(program launchtune_program launchtune_plugin)
launchtune_tests(api launchtune)
launchtune_tests(cli)
launchtune_tests(gpu launchtune launchtune_report)
launchtune_tests(package)

add_executable(scripted_worker workers/scripted_worker.cpp)
target_link_libraries(scripted_worker PRIVATE launchtune_workers launchtune_compile test_settings)
launchtune_use_precompiled(scripted_worker test)

add_library(fake_driver MODULE cli/fake_driver.cpp)
target_link_libraries(fake_driver PRIVATE launchtune_settings CUDA::toolkit)
target_compile_options(fake_driver PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)  # one stands for all
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fake-driver)

add_library(stand_in_driver SHARED program/swap/stand_in_driver.cpp)
add_executable(stand_in_program program/swap/stand_in_program.cpp)
foreach(target stand_in_driver stand_in_program)
  target_link_libraries(${target} PRIVATE launchtune_settings CUDA::toolkit ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stand-in-driver)
target_link_libraries(stand_in_program PRIVATE stand_in_driver)
target_link_options(stand_in_program PRIVATE LINKER:--disable-new-dtags)  # so that a real driver cannot come first
add_dependencies(program_tests stand_in_program)

launchtune_tests(fuzz fuzz_targets)
add_library(fuzz_targets STATIC fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE launchtune_init launchtune_plan launchtune_workers test_settings)
launchtune_use_precompiled(fuzz_targets test)

# Only `./bootstrap fuzz` builds this, since it needs clang.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets launchtune_settings fmt::fmt)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

include(package/Settings.cmake)
add_subdirectory(benchmarks)
