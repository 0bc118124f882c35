add_executable(bench-fill fill.cpp)
target_link_libraries(bench-fill PRIVATE repro)

add_executable(bench-probe probe.cpp)
target_link_libraries(bench-probe PRIVATE repro PkgConfig::libibverbs)
target_link_options(bench-probe PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections -s)
