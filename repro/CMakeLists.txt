# The reproducers use nothing else of krepro's. On a node they need only libc, and reg-mr libibverbs.
add_library(repro INTERFACE)
krepro_expose_folder(repro INTERFACE)
target_link_libraries(repro INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# Each .cpp file here is a program, named with dashes for its underscores.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
add_custom_target(reproducers)
foreach(source ${programs})
  get_filename_component(program ${source} NAME_WE)
  string(REPLACE _ - program ${program})
  krepro_node_program(${program} ${source} repro -Wl,--as-needed PkgConfig::libibverbs)
  add_dependencies(reproducers ${program})
endforeach()
