#include "nodes/cluster.hpp"

#include <future>

namespace krepro {

std::vector<TestRun> Cluster::run_test(const TestSpec& spec) {
  std::vector<std::future<TestRun>> running;
  running.reserve(nodes_.size());
  for (const auto& node : nodes_) {
    running.push_back(std::async(std::launch::async, &Node::run_test, node.get(), spec));
  }
  std::vector<TestRun> runs;
  runs.reserve(nodes_.size());
  for (auto& run : running) runs.push_back(run.get());
  return runs;
}

}  // namespace krepro
