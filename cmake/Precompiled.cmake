# Half of the time of a compile goes to the headers that nearly every file includes, so those are compiled once.
# With them GCC forgets the pragmas that silence its false -Wstringop-overflow inside std::string.

# CMake would make them system headers, which would hide the warnings in the project's own.
set(CMAKE_PCH_PROLOGUE "")

# Left to itself, ccache stores nothing that uses a precompiled header, and without its inode cache it hashes
# that header for every file. The base folder lets checkouts share entries.
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "(^|/)ccache$")
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER
       env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_INODECACHE=1 CCACHE_BASEDIR=${PROJECT_SOURCE_DIR})
endif()

# Precompiles the standard headers and the HEADERS as the set `name`, with the flags that the LIBRARIES ask for.
function(launchtune_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES")
  set(headers algorithm array chrono cmath cstdint deque filesystem functional map memory numeric optional set span
              sstream string string_view utility variant vector fmt/core.h ${arg_HEADERS})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(launchtune_${name}_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(launchtune_${name}_headers PRIVATE launchtune_settings fmt::fmt ${arg_LIBRARIES})
  target_precompile_headers(launchtune_${name}_headers PRIVATE ${headers})
  set_target_properties(launchtune_${name}_headers PROPERTIES UNITY_BUILD OFF)
endfunction()

function(launchtune_use_precompiled target name)
  target_precompile_headers(${target} REUSE_FROM launchtune_${name}_headers)
  # A program would get -fPIE, with which the compiler refuses headers that were precompiled with -fPIC.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()

set(launchtune_common_headers
    tuner/model/spec/candidate.hpp tuner/model/spec/problem.hpp drivers/system/text.hpp tuner/model/result/trial.hpp)
launchtune_precompile(standard)
launchtune_precompile(model HEADERS ${launchtune_common_headers})
