krepro_library(nodes
  SOURCES cluster.cpp cmdline_edit.cpp console.cpp guest_network.cpp local.cpp nccl_wheel.cpp
          node.cpp qemu.cpp test_run.cpp
  USES agent lab
  PRIVATELY PkgConfig::re2)
