#include "nodes/backends.hpp"

#include "nodes/commands/command_cluster.hpp"
#include "nodes/local/local_cluster.hpp"
#include "nodes/qemu/qemu_backend.hpp"
#include "nodes/ssh/ssh_backend.hpp"

namespace krepro {

const Backend& backend_of(BackendId id) {
  static const std::map<BackendId, const Backend&> rows = {
      {BackendId::local, local_backend()},
      {BackendId::qemu, qemu_backend()},
      {BackendId::ssh, ssh_backend()},
      {BackendId::commands, command_backend()},
  };
  return rows.at(id);
}

}  // namespace krepro
