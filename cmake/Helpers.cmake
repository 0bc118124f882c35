# krepro looks for the programs that run on nodes here, relative to itself.
set(KREPRO_NODE_PROGRAMS ${PROJECT_BINARY_DIR}/libexec/krepro)
add_custom_target(node_programs)

# Lets `target`, and whatever links it, include "<this folder>/x.hpp". The source root is on no
# include path, so an include of a folder that a target does not link fails to compile.
function(krepro_expose_folder target scope)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set(root ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root})
endfunction()

# A library of every .cpp file directly in FOLDERS, but for a program's main.cpp.
function(krepro_library target)
  cmake_parse_arguments(arg "" "" "FOLDERS;USES;PRIVATELY" ${ARGN})
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${sources})
  krepro_expose_folder(${target} PUBLIC)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATELY})
  krepro_reuse_headers(${target} library_headers)
endfunction()

# Defines std::span<const EmbeddedFile> krepro::<function>() in `target`, for the given text files.
# Each is named by its path from `folder`.
function(krepro_embed target function folder)
  set(entries "")
  foreach(name ${ARGN})
    set(file ${folder}/${name})
    file(READ ${file} content)
    string(APPEND entries "{\"${name}\", R\"embedded(${content})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${function}.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()

# A program that is carried to nodes and into containers, whose C++ library may be older than ours.
function(krepro_node_program target source)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KREPRO_NODE_PROGRAMS})
  add_dependencies(node_programs ${target})
  install(TARGETS ${target} DESTINATION libexec/krepro)
endfunction()

# One that needs nothing of the node's at all.
function(krepro_static_program target source library)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${library})
  target_link_options(${target} PRIVATE ${KREPRO_STATIC} LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
  if(KREPRO_STATIC)
    # libnl can look names up, which needs a shared libc. We never ask it to.
    foreach(lookup getaddrinfo getprotobyname getprotobynumber)
      target_link_options(${target} PRIVATE LINKER:--wrap=${lookup},--defsym=__wrap_${lookup}=abort)
    endforeach()
  endif()
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KREPRO_NODE_PROGRAMS})
  add_dependencies(node_programs ${target})
  install(TARGETS ${target} DESTINATION libexec/krepro)
endfunction()
