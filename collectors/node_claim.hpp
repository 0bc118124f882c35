// Two runs on one node would each undo the other's pressure. A claim is a socket that is named but
// never listens: it needs no file, and ends with its holder. Anyone can name a socket, so only
// those that the same user holds count.
#pragma once

#include "base/root.hpp"

namespace krepro {

/// True if another process of `user` has claimed the node.
bool is_claimed(const Root& root, uid_t user);

/// Throws std::runtime_error if this user has claimed it already.
Fd claim_node();

}  // namespace krepro
