#include "nodes/local/local_cluster.hpp"

#include "nodes/cluster/architecture.hpp"
#include "nodes/cluster/nccl_wheel.hpp"
#include "nodes/ssh/host.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

class LocalNode : public Node {
 public:
  using Node::Node;

 private:
  /// The kernel that runs us is alive, so whatever stopped the agent is no proof against it.
  NodeFault explain_silence(const std::optional<ExitStatus>& exit) const override {
    return {FaultKind::lab_error,
            "the agent stopped with " + Finished{exit, {}, carrier().errors()}.describe()};
  }
};

}  // namespace

NcclRelease local_nccl(const std::string& version) {
  return {version, guest_architecture().name,
          std::string(trim(read_if_there("/sys/module/nvidia/version")))};
}

fs::path LocalCluster::fetched_nccl(const std::string& version, std::size_t) const {
  return cached_nccl(local_nccl(version));
}

std::optional<BugReport> LocalCluster::bug_report_as_root(std::size_t,
                                                          const BugReportRequest& request) {
  if (!fs::exists(kHelperPath)) return std::nullopt;
  return Host("local", "").bug_report(request);
}

Booted LocalCluster::boot(const BootTarget& target, const fs::path&) {
  add_node(std::make_unique<LocalNode>(Command{{programs_ / "krepro-agent"}}));
  nodes().front()->await_agent(after(60s));
  return {target.kernel, "this machine"};
}

}  // namespace krepro
