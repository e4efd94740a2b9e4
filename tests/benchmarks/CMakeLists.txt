# Benchmarks print figures. None is a test, since times depend on the machine.
add_executable(search_benchmark search_benchmark.cpp)
target_link_libraries(search_benchmark PRIVATE launchtune_search)
