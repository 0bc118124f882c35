find_package(GTest REQUIRED)
include(GoogleTest)

# Few large programs, since linking and GoogleTest's headers are most of the build time.
add_library(test_support STATIC support/support.cpp)
krepro_expose_folder(test_support PUBLIC)
target_link_libraries(test_support PUBLIC reports GTest::gmock GTest::gtest_main)
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC
  KREPRO_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  KREPRO_BUILD_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(test_support krepro)

add_executable(unit_tests
  base/process_test.cpp base/text_test.cpp
  cli/cli_test.cpp
  collectors/collectors_test.cpp collectors/tracker_test.cpp
  diagnosis/diagnosis_test.cpp
  lab/lab_test.cpp
  matrix/config_test.cpp matrix/journal_test.cpp matrix/verdict_test.cpp
  nodes/nodes_test.cpp
  reports/reports_test.cpp
  repro/repro_test.cpp)
target_link_libraries(unit_tests PRIVATE test_support repro)
gtest_discover_tests(unit_tests PROPERTIES LABELS unit TIMEOUT 120)

# Our CUDA declarations are checked against the real header wherever there is one.
find_path(CUDA_HEADERS cuda_runtime_api.h PATHS /usr/local/cuda/include)
if(CUDA_HEADERS)
  target_include_directories(unit_tests SYSTEM PRIVATE ${CUDA_HEADERS})
endif()

add_library(stand_in_cuda MODULE e2e/stand_in_cuda.cpp)
set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cudart SUFFIX .so.13)
target_link_libraries(stand_in_cuda PRIVATE repro)
target_link_options(stand_in_cuda PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections -s)

add_library(leak_regions MODULE e2e/leak_regions.cpp)

add_executable(e2e_tests
  e2e/guest_run.cpp e2e/evidence_test.cpp e2e/faults_test.cpp e2e/pressure_test.cpp
  e2e/regression_test.cpp e2e/resume_test.cpp)
target_link_libraries(e2e_tests PRIVATE test_support)
add_dependencies(e2e_tests stand_in_cuda leak_regions)
gtest_discover_tests(e2e_tests PROPERTIES LABELS e2e TIMEOUT 1800)
