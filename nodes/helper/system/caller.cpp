#include "nodes/helper/system/caller.hpp"

#include <cstdlib>

#include "base/text.hpp"

namespace krepro {

Caller Caller::from_sudo() {
  const char* name = std::getenv("SUDO_USER");
  const char* uid = std::getenv("SUDO_UID");
  const char* gid = std::getenv("SUDO_GID");
  if (name == nullptr || uid == nullptr || gid == nullptr) return {};
  return {name, static_cast<uid_t>(expect_integer(uid)), static_cast<gid_t>(expect_integer(gid))};
}

Words Caller::own_rights() const {
  return {"setpriv",
          "--reuid=" + std::to_string(uid),
          "--regid=" + std::to_string(gid),
          "--init-groups",
          "--no-new-privs",
          "--"};
}

}  // namespace krepro
