#include "collectors/node_claim.hpp"

#include <fmt/format.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

/// Then the holder's process id, and a number that nobody could have taken in advance.
constexpr std::string_view kClaimName = "@krepro-node-";

bool holds_socket(const fs::path& process, uid_t user, std::string_view inode) {
  struct stat status {};
  if (stat(process.c_str(), &status) != 0 || status.st_uid != user) return false;
  std::error_code gone;
  for (fs::directory_iterator fd(process / "fd", gone), end; fd != end; fd.increment(gone)) {
    if (fs::read_symlink(*fd, gone) == fmt::format("socket:[{}]", inode)) return true;
  }
  return false;
}

/// Zero until the kernel has entropy, as in a new guest, where waiting for it takes a second and
/// nobody else is logged in.
std::uint32_t unguessable_number() {
  std::uint32_t number = 0;
  if (getrandom(&number, sizeof number, GRND_NONBLOCK) < 0 && errno != EAGAIN)
    throw_errno("claiming this node");
  return number;
}

}  // namespace

bool is_claimed(const Root& root, uid_t user) {
  const std::string sockets = read_if_there(root / "/proc/net/unix");
  return std::ranges::any_of(split_lines(sockets), [&](std::string_view line) {
    const auto fields = split(line);  // ..., inode, path
    if (fields.size() != 8 || !fields[7].starts_with(kClaimName)) return false;
    const std::string_view rest = fields[7].substr(kClaimName.size());
    const auto holder = parse_integer(rest.substr(0, rest.find('-')));
    return holder && *holder != getpid() &&
           holds_socket(root / fmt::format("/proc/{}", *holder), user, fields[6]);
  });
}

Fd claim_node() {
  Fd claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un name{AF_UNIX, {}};
  // The first byte stays zero, which /proc/net/unix shows as @.
  const char* end = fmt::format_to(&name.sun_path[1], "{}{}-{:x}", kClaimName.substr(1), getpid(),
                                   unguessable_number());
  const auto size = static_cast<socklen_t>(end - reinterpret_cast<const char*>(&name));
  if (bind(claim.get(), reinterpret_cast<const sockaddr*>(&name), size) != 0)
    throw_errno("claiming this node");
  if (is_claimed(Root(), geteuid()))
    throw std::runtime_error("another krepro run is testing this node; wait for it to end");
  return claim;
}

}  // namespace krepro
