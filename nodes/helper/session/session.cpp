#include "nodes/helper/session/session.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.hpp"
#include "base/json.hpp"

namespace krepro {

std::optional<Session> Session::load(const Root& root) {
  try {
    return parse_json(read_file(file(root, "session.json"))).get<Session>();
  } catch (const std::system_error& error) {
    if (error.code().value() == ENOENT) return std::nullopt;
    throw;
  }
}

void Session::save(const Machine& machine) const {
  fs::create_directories(machine / kSessionFolder);
  fs::permissions(machine / kSessionFolder,
                  fs::perms::owner_all);  // a user's command may hold a secret
  machine.write(file(machine, "session.json"), dump_json(*this) + '\n');
}

Fd lock_node(const Machine& machine) {
  Fd lock(open((machine / "/run/krepro-helper.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (flock(lock.get(), LOCK_EX) != 0) throw_errno("locking the node");
  return lock;
}

}  // namespace krepro
