# The tests' own projects load this, so they get this build's toolkit, and its entries in ccache.
set(same_settings "set(CUDAToolkit_ROOT [[${CUDAToolkit_TARGET_DIR}]] CACHE PATH \"\")\n")
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
foreach(name CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS
             CMAKE_CXX_FLAGS_${build_type} LAUNCHTUNE_WERROR)
  string(APPEND same_settings "set(${name} [[$CACHE{${name}}]] CACHE STRING \"\")\n")
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/same_settings.cmake "${same_settings}")

target_compile_definitions(package_tests PRIVATE LAUNCHTUNE_VERSION="${PROJECT_VERSION}")
add_dependencies(package_tests launchtune scripted_worker)
