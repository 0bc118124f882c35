// Who is asking. The helper takes that from sudo, and never from a request.
#pragma once

#include <sys/types.h>

#include "nodes/helper/system/machine.hpp"

namespace krepro {

struct Caller {
  std::string name = "root";
  uid_t uid = 0;
  gid_t gid = 0;

  /// Root itself, if it was not started by sudo.
  static Caller from_sudo();

  /// Goes before a command, to run it with the caller's rights alone.
  Words own_rights() const;
};

}  // namespace krepro
