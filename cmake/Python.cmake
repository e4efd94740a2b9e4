# The wheel's folder `launchtune` is laid out as an installation is, so the module finds the program at ../bin.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE tuner/python/module.cpp tuner/python/launcher.cpp)
target_link_libraries(_core PRIVATE launchtune_api)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(nanobind-static _core PROPERTIES UNITY_BUILD OFF)
add_dependencies(_core launchtune_cli)

install(TARGETS launchtune_cli RUNTIME DESTINATION launchtune/bin COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _core ${launchtune_modules} LIBRARY DESTINATION launchtune/lib COMPONENT python EXCLUDE_FROM_ALL)
install(FILES configs/sketch.toml configs/sketch.recorded.jsonl DESTINATION launchtune/demo/configs COMPONENT python
        EXCLUDE_FROM_ALL)
install(FILES kernels/sketch.cu DESTINATION launchtune/demo/kernels COMPONENT python EXCLUDE_FROM_ALL)
