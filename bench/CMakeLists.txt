add_executable(bench-fill fill.cpp)
target_link_libraries(bench-fill PRIVATE repro)
