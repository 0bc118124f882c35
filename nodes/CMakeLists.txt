krepro_library(nodes
  SOURCES cluster.cpp cmdline_edit.cpp console.cpp local.cpp node.cpp qemu.cpp test_run.cpp
  USES agent lab)
