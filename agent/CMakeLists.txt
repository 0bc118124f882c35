krepro_library(agent
  SOURCES invocation.cpp protocol.cpp supervisor.cpp test.cpp
  USES collectors
  PRIVATELY repro)

add_executable(krepro-agent main.cpp)
target_link_libraries(krepro-agent PRIVATE agent)
target_link_options(krepro-agent PRIVATE ${KREPRO_STATIC} LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
set_target_properties(krepro-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KREPRO_NODE_PROGRAMS})

find_library(RE2_STATIC libre2.a REQUIRED)
krepro_node_program(workload workload.cpp repro ${RE2_STATIC})
