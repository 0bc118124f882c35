# The reproducers use nothing else of krepro's. On a node they need only libc, and reg-mr libibverbs.
add_library(repro INTERFACE)
krepro_expose_folder(repro INTERFACE)
target_link_libraries(repro INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

krepro_node_program(reg-mr reg_mr.cpp repro PkgConfig::libibverbs)
foreach(program allreduce graph fabric)
  krepro_node_program(${program} ${program}.cpp repro)
endforeach()
