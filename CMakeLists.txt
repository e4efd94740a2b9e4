cmake_minimum_required(VERSION 3.25)
project(launchtune VERSION 0.1.0 DESCRIPTION "An autotuner for CUDA launch configurations" LANGUAGES CXX)

option(LAUNCHTUNE_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LAUNCHTUNE_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(LAUNCHTUNE_PYTHON "Build the module of the Python package, which needs nanobind" OFF)
option(LAUNCHTUNE_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# The program and the libraries find each other from bin to lib, so a generator with a folder for each build type must
# put that above the two.
get_property(has_many_build_types GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
set(output_folder ${PROJECT_BINARY_DIR}$<${has_many_build_types}:/$<CONFIG>>)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${output_folder}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${output_folder}/lib)

include(cmake/AddHeader.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Folders.cmake)

# One target for each folder, with what it uses. docs/architecture.md explains the table.
launchtune_folder(drivers/system LIBRARIES fmt::fmt PkgConfig::xxhash PkgConfig::decompressors ZLIB::ZLIB
                  Threads::Threads ${CMAKE_DL_LIBS})
launchtune_folder(drivers/cuda USES system LIBRARIES CUDA::toolkit)
launchtune_folder(tuner/expression USES system)
launchtune_folder(tuner/model USES cuda expression)
launchtune_folder(tuner/formats USES model LIBRARIES PkgConfig::tomlplusplus nlohmann_json::nlohmann_json)
launchtune_folder(tuner/search USES model LIBRARIES PkgConfig::nlopt Eigen3::Eigen)
launchtune_folder(tuner/source USES model)
launchtune_folder(tuner/ptx USES model)
launchtune_folder(tuner/compile USES source ptx)
launchtune_folder(tuner/measure USES formats)
launchtune_folder(tuner/workers USES measure)
launchtune_folder(tuner/tune USES search compile workers)
launchtune_folder(tuner/init USES compile)
launchtune_folder(tuner/header USES compile formats)
launchtune_folder(tuner/report USES formats plan)
launchtune_folder(tuner/plugin/messages USES cuda)
launchtune_folder(tuner/plugin/plan USES cuda LIBRARIES PkgConfig::tomlplusplus)
launchtune_folder(tuner/plugin/swap USES plan WITHOUT "hooks|preload")
launchtune_folder(tuner/plugin USES messages WITHOUT "/(messages|plan|swap)/|injection")
launchtune_folder(tuner/program USES messages plan init tune)
launchtune_folder(tuner/api USES tune header report)

# Unoptimised, Eigen makes each suggestion take a good part of a second.
target_compile_options(launchtune_search PRIVATE $<$<CONFIG:,Debug>:-O1>)
set_target_properties(launchtune_search PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
set_source_files_properties(drivers/cuda/find_toolkits.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS LAUNCHTUNE_BUILD_TOOLKIT="${CUDAToolkit_TARGET_DIR}")
set_source_files_properties(tuner/api/workers.cpp PROPERTIES
                            COMPILE_DEFINITIONS LAUNCHTUNE_PROGRAM_FROM_LIBRARY="../bin/launchtune")

add_library(launchtune SHARED $<TARGET_OBJECTS:launchtune_api>)
add_library(launchtune::launchtune ALIAS launchtune)
target_link_libraries(launchtune PRIVATE launchtune_api)
target_include_directories(launchtune INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tuner/api/include>)
target_compile_features(launchtune INTERFACE cxx_std_20)
target_link_options(launchtune PRIVATE LINKER:--no-undefined,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
# Before 1.0, a minor release may break the library's interface.
set_target_properties(launchtune PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})


# These are loaded into other people's programs, so they take only the code and the libraries that they call. The linker
# takes whole objects, so the drivers stay out of the batches.
set_target_properties(launchtune_system launchtune_cuda PROPERTIES UNITY_BUILD OFF)
function(launchtune_module target file_name source)
  add_library(${target} MODULE ${source})
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE LINKER:--as-needed,--no-undefined,-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name} LINKER_LANGUAGE CXX
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()
launchtune_module(launchtune_injected launchtune_plugin tuner/plugin/injection.cpp launchtune_plugin)
launchtune_module(launchtune_hooks launchtune_swap tuner/plugin/swap/hooks.cpp launchtune_swap)
launchtune_module(launchtune_preload launchtune_preload tuner/plugin/swap/preload.cpp launchtune_settings ${CMAKE_DL_LIBS})
target_link_options(launchtune_injected PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/tuner/plugin/exports.map)
target_link_options(launchtune_hooks PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/tuner/plugin/swap/exports.map)
# Its dlsym must end in a jump, whatever the build type, and no process may need the C++ library for its sake.
target_compile_options(launchtune_preload PRIVATE -O2 -fno-exceptions -fno-sanitize=all)
target_link_options(launchtune_preload PRIVATE -fno-sanitize=all)
set(launchtune_modules launchtune_injected launchtune_hooks launchtune_preload)

file(GLOB cli_sources CONFIGURE_DEPENDS tuner/cli/*.cpp)
add_executable(launchtune_cli ${cli_sources})
add_executable(launchtune::cli ALIAS launchtune_cli)
target_link_libraries(launchtune_cli PRIVATE launchtune_api launchtune_program CLI11::CLI11)
add_dependencies(launchtune_cli ${launchtune_modules})
target_compile_definitions(launchtune_cli PRIVATE LAUNCHTUNE_VERSION="${PROJECT_VERSION}")
set_target_properties(launchtune_cli PROPERTIES OUTPUT_NAME launchtune EXPORT_NAME cli)
launchtune_use_precompiled(launchtune_cli model)
add_dependencies(launchtune launchtune_cli)  # its workers

if(LAUNCHTUNE_PYTHON)
  include(cmake/Python.cmake)
endif()

if(LAUNCHTUNE_INSTALL OR LAUNCHTUNE_TESTS)
  include(cmake/Install.cmake)
endif()

if(LAUNCHTUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(docs/examples)
endif()
