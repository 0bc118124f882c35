krepro_library(collectors
  SOURCES cmdline.cpp identity.cpp kernel_log.cpp memlock.cpp memory.cpp netlink.cpp
          rdma_devices.cpp rdma_tracker.cpp snapshot.cpp
  USES base
  PRIVATELY ${ZLIB_STATIC})
