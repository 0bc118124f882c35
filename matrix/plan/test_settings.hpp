// What the user may set of each test.
#pragma once

#include "nodes/agent/test.hpp"

namespace krepro {

/// A batch for each buffer and size, on each node by itself.
struct RegMrTest {
  std::vector<BufferKind> buffers{BufferKind::plain, BufferKind::held, BufferKind::cuda_host_alloc,
                                  BufferKind::cuda_host_register, BufferKind::cuda_malloc};
  std::vector<BufferSize> sizes{BufferSize{}};
  int trials = 20;
  std::string device;  ///< empty: the first with a live port
  std::chrono::seconds timeout_s = kUsualTimeout;
};
BOOST_DESCRIBE_STRUCT(RegMrTest, (), (buffers, sizes, trials, device, timeout_s))

/// One table of the matrix file, such as [nccl]. What it leaves out is as the test's row has it.
struct TestSettings {
  std::optional<int> trials{};
  std::chrono::seconds timeout_s = kUsualTimeout;
  std::map<std::string, std::string> keys{};  ///< each as the program takes it
};
BOOST_DESCRIBE_STRUCT(TestSettings, (), (trials, timeout_s, keys))

struct CustomTest {
  std::string name{};
  std::string command{};                       ///< for sh -c
  std::optional<std::size_t> node = 0;         ///< none for all
  PressureKind pressure = PressureKind::none;  ///< a workload brings its own
  bool wrapped = true;
  std::string fail_pattern{};
  std::string measure{};  ///< a pattern whose one group is a number
  std::string unit{};
  Better better = Better::higher;
  int trials = 1;
  std::chrono::seconds timeout_s{600};
};
BOOST_DESCRIBE_STRUCT(CustomTest, (),
                      (name, command, node, pressure, wrapped, fail_pattern, measure, unit, better,
                       trials, timeout_s))

}  // namespace krepro
