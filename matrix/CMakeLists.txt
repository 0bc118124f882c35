krepro_library(matrix FOLDERS config journal plan runner verdicts
  USES diagnosis nodes
  PRIVATELY PkgConfig::re2 PkgConfig::tomlplusplus)
