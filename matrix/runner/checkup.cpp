#include "matrix/runner/checkup.hpp"

#include "base/error.hpp"
#include "nodes/ssh/host_files.hpp"

namespace krepro {
namespace {

NodeFiles read_host(Host& host) {
  if (!host.is_this_machine() && host.facts().boot_id.empty()) {
    if (const auto why = host.connect()) return {host.name(), "cannot log in: " + *why};
  }
  if (host.is_this_machine()) return read_node_files(host.name(), Root());
  try {
    const ScratchFolder copy = ScratchFolder::temporary();
    copy_node_files(host, copy.path);
    return read_node_files(host.name(), Root(copy.path));
  } catch (const Error& error) {
    return {host.name(), error.what()};
  }
}

}  // namespace

Checkup check_fleet(Fleet& fleet, const std::map<std::string, std::string>& nccl) {
  std::vector<NodeFiles> nodes(fleet.hosts().size());
  Fleet::for_each(fleet.all(),
                  [&](Host& host) { nodes.at(fleet.index_of(host)) = read_host(host); });
  for (NodeFiles& node : nodes) node.state.setup.override_nccl(nccl);
  return check_nodes(nodes);
}

void note_next_boots(Fleet& fleet, HoldOutcome& outcome) {
  for (const CheckedNode& node : check_fleet(fleet).nodes) {
    if (!node.next_boot.release.empty())
      outcome.next_boots[node.name] = {node.next_boot.release, node.next_boot.arguments};
  }
}

}  // namespace krepro
