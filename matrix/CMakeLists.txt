krepro_library(matrix FOLDERS .
  USES diagnosis nodes bisect_model
  PRIVATELY PkgConfig::re2 PkgConfig::tomlplusplus)

# Each run keeps the source of the reproducer that it ran, for its bundle.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/repro ../repro/*.?pp)
krepro_embed(matrix reproducer_sources ${PROJECT_SOURCE_DIR}/repro ${sources})
