krepro_library(agent
  SOURCES invocation.cpp protocol.cpp supervisor.cpp test.cpp
  USES collectors
  PRIVATELY repro)

add_executable(krepro-agent main.cpp)
target_link_libraries(krepro-agent PRIVATE agent)
target_link_options(krepro-agent PRIVATE ${KREPRO_STATIC} LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
set_target_properties(krepro-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KREPRO_NODE_PROGRAMS})

# Since mid-2023 RE2 needs Abseil, and Debian's ICU as well.
set(re2_archives ${re2_STATIC_LIBRARIES})
list(FILTER re2_archives INCLUDE REGEX "^(re2|absl_|icu)")
list(TRANSFORM re2_archives REPLACE "(.+)" "-l:lib\\1.a")
krepro_node_program(workload workload.cpp repro -Wl,--start-group ${re2_archives} -Wl,--end-group)
