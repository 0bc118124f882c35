# krepro bisect builds kernels with these, and looks for them relative to itself.
file(GLOB builder CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} build-kernel fetch-source config/*)
foreach(file ${builder})
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/krepro/lab/${file} COPYONLY)
endforeach()
