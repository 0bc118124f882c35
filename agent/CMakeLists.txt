krepro_library(agent SOURCES protocol.cpp supervisor.cpp test.cpp USES collectors)

add_executable(krepro-agent main.cpp)
target_link_libraries(krepro-agent PRIVATE agent)
target_link_options(krepro-agent PRIVATE -static LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
set_target_properties(krepro-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KREPRO_NODE_PROGRAMS})
