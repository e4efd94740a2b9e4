find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(test_settings INTERFACE)
target_link_libraries(test_settings INTERFACE launchtune_settings fmt::fmt GTest::gmock)
target_compile_options(test_settings INTERFACE -O0)  # halves the time to build the tests
launchtune_precompile(test HEADERS gmock/gmock.h ${launchtune_common_headers} LIBRARIES test_settings)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC test_settings launchtune_drivers GTest::gtest_main rapidcheck)
launchtune_use_precompiled(test_support test)
set_target_properties(test_support PROPERTIES UNITY_BUILD OFF)  # some of it needs layers that some tests lack
set_source_files_properties(support/program.cpp PROPERTIES
                            COMPILE_DEFINITIONS LAUNCHTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One program for each folder of tests, linked to the layer that it tests.
function(launchtune_tests folder layer)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support launchtune_${layer})
  launchtune_use_precompiled(${folder}_tests test)
  set(limit_s 300)
  if(folder STREQUAL "package")
    set(limit_s 1800)  # where ccache cannot help, one of these builds launchtune again
  endif()
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST
                       PROPERTIES LABELS ${folder} TIMEOUT ${limit_s} ENVIRONMENT "RC_PARAMS=seed=1 max_success=500")
endfunction()

foreach(layer drivers model formats search compile measure run emit)
  launchtune_tests(${layer} ${layer})
endforeach()

# These run the program itself.
foreach(folder api cli gpu package)
  launchtune_tests(${folder} run)
  if(TARGET ${folder}_tests)
    add_dependencies(${folder}_tests launchtune_cli)
  endif()
endforeach()

target_link_libraries(api_tests PRIVATE launchtune)
target_link_libraries(gpu_tests PRIVATE launchtune)

add_executable(scripted_worker cli/scripted_worker.cpp)
target_link_libraries(scripted_worker PRIVATE launchtune_measure test_settings)
launchtune_use_precompiled(scripted_worker test)

add_library(fake_driver MODULE cli/fake_driver.cpp)
target_link_libraries(fake_driver PRIVATE launchtune_settings CUDA::toolkit)
target_compile_options(fake_driver PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)  # one stands for all
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fake-driver)
add_dependencies(cli_tests scripted_worker fake_driver)
add_dependencies(api_tests scripted_worker)

launchtune_tests(plugin plugin)
add_dependencies(plugin_tests launchtune_cli scripted_worker)

launchtune_tests(fuzz run)
add_library(fuzz_targets STATIC fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE launchtune_run test_settings)
launchtune_use_precompiled(fuzz_targets test)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets)

# Only `./bootstrap fuzz` builds this, since it needs clang.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets launchtune_settings fmt::fmt)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

include(package/Settings.cmake)
add_subdirectory(benchmarks)
