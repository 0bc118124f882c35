krepro_library(lab
  SOURCES guest_kernel.cpp initramfs.cpp kernel_image.cpp kernel_modules.cpp
  USES base_archive)
krepro_embed(lab guest_scripts ${CMAKE_CURRENT_SOURCE_DIR}/guest-init)
