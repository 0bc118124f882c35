krepro_library(collectors FOLDERS . boot packages rdma USES base PRIVATELY ${ZLIB_STATIC})
