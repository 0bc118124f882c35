krepro_library(bisect_model FOLDERS bisect/model USES base)
# The benchmark takes millions of steps.
target_compile_options(bisect_model PRIVATE -O3)
set_target_properties(bisect_model PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
