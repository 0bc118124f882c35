krepro_library(diagnosis
  SOURCES kho.cpp log_rules.cpp node_rules.cpp
  USES collectors
  PRIVATELY PkgConfig::re2)
