find_package(GTest REQUIRED)
include(GoogleTest)

# Few large programs, since linking and GoogleTest's headers are most of the build time.
add_library(test_support STATIC support/ranks.cpp support/support.cpp)
krepro_expose_folder(test_support PUBLIC)
target_link_libraries(test_support PUBLIC reports repro GTest::gmock GTest::gtest_main)
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC
  KREPRO_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  KREPRO_BUILD_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(test_support krepro)

add_executable(unit_tests
  base/process_test.cpp base/text_test.cpp
  cli/bisect_test.cpp cli/cli_test.cpp cli/packaging_test.cpp
  collectors/collectors_test.cpp collectors/tracker_test.cpp
  diagnosis/check_test.cpp diagnosis/config_diff_test.cpp diagnosis/diagnosis_test.cpp
  diagnosis/explain_test.cpp
  helper/candidates_test.cpp helper/grub_test.cpp helper/hazards_test.cpp helper/holds_test.cpp
  lab/lab_test.cpp
  masking/masking_test.cpp
  matrix/config_test.cpp matrix/journal_test.cpp matrix/verdict_test.cpp
  matrix/machines_test.cpp matrix/ranked_verdict_test.cpp matrix/verify_test.cpp
  nightly/nightly_test.cpp
  nodes/nodes_test.cpp nodes/nccl_wheel_test.cpp
  reports/bundle_test.cpp reports/reports_test.cpp
  repro/declarations_test.cpp repro/nccl_rules_test.cpp repro/ranks_test.cpp repro/repro_test.cpp
  repro/workload_test.cpp
  search/planner_test.cpp search/search_test.cpp)
target_link_libraries(unit_tests PRIVATE test_support)
# The linker keeps its first copy of each template, and the tests' unoptimised ones are far slower.
target_link_options(unit_tests PRIVATE
  LINKER:--whole-archive,$<TARGET_FILE:matrix>,$<TARGET_FILE:reports>,--no-whole-archive)
gtest_discover_tests(unit_tests DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit TIMEOUT 600)

# Our declarations are checked against the real headers wherever there are any.
find_path(CUDA_HEADERS cuda_runtime_api.h PATHS /usr/local/cuda/include)
if(CUDA_HEADERS)
  target_include_directories(unit_tests SYSTEM PRIVATE ${CUDA_HEADERS})
endif()

# stand_ins/libcudart.so.13 and stand_ins/libnccl.so.2
function(krepro_stand_in target source name suffix)
  add_library(${target} MODULE ${source})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX ${suffix} LIBRARY_OUTPUT_DIRECTORY stand_ins)
  target_link_libraries(${target} PRIVATE repro ${ARGN})
  target_link_options(${target} PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--exclude-libs,ALL -s)
  add_dependencies(test_support ${target})
endfunction()
krepro_stand_in(stand_in_cuda stand_ins/cuda.cpp cudart .so.13)
krepro_stand_in(stand_in_nccl stand_ins/nccl.cpp nccl .so.2 PkgConfig::libibverbs)

# All that ./dev gpu-test needs, in one folder that can be carried to a machine with a GPU.
add_executable(gpu-buffers gpu/buffers.cpp)
target_link_libraries(gpu-buffers PRIVATE repro)
target_link_options(gpu-buffers PRIVATE -static-libstdc++ -static-libgcc)
add_custom_target(gpu-test-files
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/gpu-test
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${CMAKE_CURRENT_SOURCE_DIR}/gpu/run
          $<TARGET_FILE:gpu-buffers> $<TARGET_FILE:allreduce> $<TARGET_FILE:graph>
          ${PROJECT_BINARY_DIR}/gpu-test
  DEPENDS gpu-buffers allreduce graph)
add_dependencies(test_support gpu-test-files)

add_library(leak_regions MODULE e2e/leak_regions.cpp)

add_executable(e2e_tests
  e2e/guest_run.cpp e2e/evidence_test.cpp e2e/faults_test.cpp e2e/pressure_test.cpp
  e2e/cluster_test.cpp e2e/nccl_test.cpp e2e/regression_test.cpp e2e/report_test.cpp
  e2e/bisect_test.cpp e2e/resume_test.cpp e2e/upgrades_test.cpp)
target_link_libraries(e2e_tests PRIVATE test_support)
add_dependencies(e2e_tests leak_regions)
gtest_discover_tests(e2e_tests TEST_FILTER -*Soak.*:Bisection.* PROPERTIES LABELS e2e TIMEOUT 1800)
# The longest start first, so that no core waits at the end.
gtest_discover_tests(e2e_tests TEST_FILTER Bisection.* PROPERTIES LABELS e2e TIMEOUT 1800 COST 1000)
# One at a time, since they share the kernel's object files, and each would undo the other's.
gtest_discover_tests(e2e_tests TEST_FILTER *Soak.*
  PROPERTIES LABELS soak-bisect TIMEOUT 3600 RESOURCE_LOCK kernel-objects)

add_executable(pair_tests
  pair/pair.cpp pair/faults_test.cpp pair/runs_test.cpp pair/upgrades_test.cpp)
target_link_libraries(pair_tests PRIVATE test_support)
gtest_discover_tests(pair_tests TEST_FILTER Pair.* PROPERTIES LABELS e2e TIMEOUT 1800 COST 1000)
gtest_discover_tests(pair_tests TEST_FILTER PairSoak* PROPERTIES LABELS soak-faults TIMEOUT 3600)
gtest_discover_tests(pair_tests TEST_FILTER PairBisection.* PROPERTIES LABELS soak-bisect TIMEOUT 3600)
gtest_discover_tests(pair_tests TEST_FILTER PairUpgrades.* PROPERTIES LABELS soak-upgrades TIMEOUT 3600)

# An object in every build, so that it is compiled and linted; a program only with libFuzzer.
add_library(fuzzed_parsers OBJECT fuzz/parsers.cpp)
target_link_libraries(fuzzed_parsers PUBLIC masking matrix PkgConfig::re2)
if(KREPRO_SANITIZE MATCHES fuzzer)
  add_executable(fuzz-parsers)
  target_link_libraries(fuzz-parsers PRIVATE fuzzed_parsers)
  target_link_options(fuzz-parsers PRIVATE -fsanitize=fuzzer)
endif()

# clang-tidy looks for its settings above what is compiled, which is in the build folder.
configure_file(.clang-tidy .clang-tidy COPYONLY)
