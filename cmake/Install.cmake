# The library finds the program at ../bin, so the layout is the same everywhere and not that of GNUInstallDirs.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME launchtune)

set(cuda_major ${CUDAToolkit_VERSION_MAJOR})
# What bootstrap has fetched would go with the build folder, so an installation takes a copy. The packages do not: it is
# NVIDIA's to hand out.
install(DIRECTORY ${PROJECT_BINARY_DIR}/cuda/nvidia DESTINATION lib/launchtune USE_SOURCE_PERMISSIONS
        MESSAGE_NEVER OPTIONAL COMPONENT cuda)

set(installed launchtune_cli launchtune)
# The build folder has the same layout. A path of its own would be padded with empty entries, which mean "look here".
set_target_properties(${installed} PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS ${installed} EXPORT launchtuneTargets RUNTIME DESTINATION bin LIBRARY DESTINATION lib
        INCLUDES DESTINATION include)
install(TARGETS ${launchtune_modules} LIBRARY DESTINATION lib)
install(DIRECTORY tuner/api/include/ DESTINATION include)
install(FILES LICENSE README.md DESTINATION share/doc/launchtune)
install(DIRECTORY docs DESTINATION share/doc/launchtune)
install(FILES cmake/cuda-requirements.txt cmake/cuda-12-requirements.txt DESTINATION share/launchtune)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(launchtuneConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT launchtuneTargets NAMESPACE launchtune:: DESTINATION lib/cmake/launchtune)
install(FILES cmake/launchtuneConfig.cmake cmake/AddHeader.cmake ${PROJECT_BINARY_DIR}/launchtuneConfigVersion.cmake
        DESTINATION lib/cmake/launchtune)

configure_file(cmake/launchtune.pc.in launchtune.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/launchtune.pc DESTINATION lib/pkgconfig)

# CPack's settings are those of the whole build, so they are not ours to make inside another project.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} launchtune launchtune /)
set(CPACK_PACKAGE_FILE_NAME launchtune-${PROJECT_VERSION}-cuda${cuda_major}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The launchtune authors")
set(CPACK_PACKAGE_DESCRIPTION "launchtune finds the fastest correct way to launch a CUDA kernel, and hands
it to a build as a header, or to a program through a library.
It needs CUDA 12 or 13, from NVIDIA's packages or from elsewhere.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# Only recommended: a toolkit often comes from NVIDIA's installer or from PyPI, and dpkg knows of neither.
set(cuda_packages cuda-nvrtc cuda-cupti libnvjitlink cuda-cudart-dev cuda-crt cuda-cccl)
list(TRANSFORM cuda_packages APPEND -${cuda_major}-${CUDAToolkit_VERSION_MINOR})
list(JOIN cuda_packages ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS cuda-nvcc-${cuda_major}-${CUDAToolkit_VERSION_MINOR})
include(CPack)
