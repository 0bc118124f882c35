# Other people's headers are most of what the compiler reads, so the edit loop reads them once.

# With its templates instantiated, a header would miss what base/json.hpp specialises after it.
set(CMAKE_PCH_INSTANTIATE_TEMPLATES OFF)

function(krepro_precompile target)
  if(NOT KREPRO_PRECOMPILE)
    return()
  endif()
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PRIVATE
    Boost::headers fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <chrono> <deque> <filesystem> <fstream> <functional> <iostream> <map> <memory>
    <mutex> <optional> <random> <set> <span> <string> <thread> <variant> <vector>
    <boost/describe.hpp> <boost/mp11.hpp> <fmt/format.h> <nlohmann/json.hpp> ${ARGN})
endfunction()

function(krepro_reuse_headers target precompiled)
  if(KREPRO_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM ${precompiled})
  endif()
endfunction()

krepro_precompile(library_headers)
