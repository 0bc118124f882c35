#include "nodes/helper/session.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.hpp"
#include "base/json.hpp"

namespace krepro {

std::optional<Session> Session::load() {
  try {
    return parse_json(read_file(file("session.json"))).get<Session>();
  } catch (const std::system_error& error) {
    if (error.code().value() == ENOENT) return std::nullopt;
    throw;
  }
}

void Session::save() const {
  fs::create_directories(kSessionFolder);
  fs::permissions(kSessionFolder, fs::perms::owner_all);  // a user's command may hold a secret
  write_file(file("session.json"), dump_json(*this) + '\n');
}

Fd lock_node() {
  Fd lock(open("/run/krepro-helper.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (flock(lock.get(), LOCK_EX) != 0) throw_errno("locking the node");
  return lock;
}

}  // namespace krepro
