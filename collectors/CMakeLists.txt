krepro_library(collectors FOLDERS . boot packages rdma USES base PRIVATELY ${LIBNL_STATIC} ${ZLIB_STATIC})
target_include_directories(collectors SYSTEM PRIVATE ${libnl-3.0_INCLUDE_DIRS})
