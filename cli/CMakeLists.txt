krepro_library(cli FOLDERS . USES nightly PRIVATELY PkgConfig::CLI11)

add_executable(krepro main.cpp)
krepro_reuse_headers(krepro library_headers)
target_link_libraries(krepro PRIVATE cli)
set_target_properties(krepro PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(krepro node_programs)
