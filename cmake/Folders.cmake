add_library(launchtune_settings INTERFACE)
target_include_directories(launchtune_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(launchtune_settings SYSTEM INTERFACE
                           ${PROJECT_BINARY_DIR}/embedded ${LAUNCHTUNE_CUPTI_INCLUDE})
# Designated initialisers leave out the members that keep their defaults.
target_compile_options(launchtune_settings INTERFACE
                       -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers
                       $<$<BOOL:${LAUNCHTUNE_WERROR}>:-Werror>)
# GCC 12 reports overlaps that cannot happen inside std::string (GCC bug 105329).
target_compile_options(launchtune_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# Files are compiled in batches, which instantiate the same templates once and not once each. So a name in an anonymous
# namespace must be unique within its folder or test program.
if(PROJECT_IS_TOP_LEVEL)
  option(CMAKE_UNITY_BUILD "Compile several files as one" ON)
else()
  set(CMAKE_UNITY_BUILD ON)
endif()
if(NOT DEFINED CACHE{CMAKE_UNITY_BUILD_BATCH_SIZE})
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
endif()
# GCC takes each file of a batch for a header. The prefix keeps __FILE__, and so ccache's key, the same in any checkout.
target_compile_options(launchtune_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
                       -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

include(${CMAKE_CURRENT_LIST_DIR}/Precompiled.cmake)

# Builds every .cpp file below `folder`, but those that match WITHOUT, into launchtune_<its last name>. USES names other
# folders in that way.
# Device code, the runtime of generated headers and the report's style and scripts are embedded:
# `#include "<its path>.inc"` gives its text as a string literal.
function(launchtune_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" WITHOUT "USES;LIBRARIES")
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp)
  if(arg_WITHOUT)
    list(FILTER sources EXCLUDE REGEX ${arg_WITHOUT})
  endif()
  add_library(launchtune_${name} STATIC ${sources})
  list(TRANSFORM arg_USES PREPEND launchtune_)
  target_link_libraries(launchtune_${name} PUBLIC launchtune_settings ${arg_USES} ${arg_LIBRARIES})
  if(folder MATCHES "^drivers|^tuner/(expression|model|plugin)")
    launchtune_use_precompiled(launchtune_${name} standard)
  else()
    launchtune_use_precompiled(launchtune_${name} model)
  endif()

  file(GLOB_RECURSE device_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cu ${folder}/*.cuh
       ${folder}/runtime/*.hpp ${folder}/*.css ${folder}/*.js)
  foreach(device_file IN LISTS device_files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${device_file})
    file(READ ${device_file} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${device_file}.inc
         CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
endfunction()
