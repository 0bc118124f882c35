add_executable(bench-fill fill.cpp)
target_link_libraries(bench-fill PRIVATE repro)

add_executable(bench-bisect bisect.cpp)
target_link_libraries(bench-bisect PRIVATE bisect_model)

add_executable(bench-nights nights.cpp)
target_link_libraries(bench-nights PRIVATE nightly)
