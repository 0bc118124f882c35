krepro_library(search
  SOURCES assessment.cpp lineage.cpp posterior.cpp simulation.cpp
  USES base)
# The benchmark takes millions of steps.
target_compile_options(search PRIVATE -O3)
