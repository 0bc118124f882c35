# The reproducers use nothing else of krepro's, and need only libc and libibverbs on a node.
add_library(repro INTERFACE)
krepro_expose_folder(repro INTERFACE)
target_link_libraries(repro INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(reg-mr reg_mr.cpp)
target_link_libraries(reg-mr PRIVATE repro PkgConfig::libibverbs)
target_link_options(reg-mr PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
set_target_properties(reg-mr PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KREPRO_NODE_PROGRAMS})
