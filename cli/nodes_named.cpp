#include "cli/nodes_named.hpp"

#include "base/error.hpp"
#include "diagnosis/support_report.hpp"
#include "matrix/config/config_ssh.hpp"
#include "matrix/runner/checkup.hpp"
#include "nodes/ssh/host.hpp"

namespace krepro {
namespace {

/// A word may list several, as --nodes does.
std::vector<std::string> each_node_in(const NodeNames& names) {
  std::vector<std::string> nodes;
  for (const std::string& list : names.nodes) {
    for (const std::string_view name : split(list, ", ")) add_once(nodes, std::string(name));
  }
  std::ranges::for_each(nodes, check_node_name);
  return nodes;
}

}  // namespace

SshSettings find_nodes(const NodeNames& names) {
  SshSettings settings = recall_nodes(each_node_in(names));
  if (names.ssh_config) settings.config = fs::absolute(*names.ssh_config);
  return settings;
}

SshSettings live_nodes(const NodesToCheck& where) {
  SshSettings settings;
  if (!where.roots.empty()) return settings;
  if (where.names.ssh_config) settings.config = fs::absolute(*where.names.ssh_config);
  settings.nodes = each_node_in(where.names);
  if (settings.nodes.empty()) settings.nodes = {"local"};
  return settings;
}

Checkup check_named(const NodesToCheck& where) {
  if (!where.roots.empty()) {
    if (!where.names.nodes.empty())
      throw Error("both live nodes and saved ones are given", "Give one or the other");
    std::vector<NodeFiles> nodes;
    for (const std::string& root : where.roots) {
      for (NodeFiles& node : read_saved_nodes(root)) {
        // Two reports may be of one host, from before and after an update.
        if (std::ranges::count(nodes, node.name, &NodeFiles::name) > 0)
          node.name += " #" + std::to_string(nodes.size() + 1);
        nodes.push_back(std::move(node));
      }
    }
    return check_nodes(nodes);
  }
  Fleet fleet(live_nodes(where));
  return check_fleet(fleet, nccl_variables());
}

}  // namespace krepro
