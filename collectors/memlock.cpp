#include "collectors/memlock.hpp"

#include <linux/capability.h>

namespace krepro {
namespace {

/// The first word after `label`, on the line that starts with it.
std::string field(const fs::path& path, const std::string& label) {
  const std::string text = read_file(path);
  for (const std::string_view line : split_lines(text)) {
    if (line.starts_with(label)) return std::string(split(line.substr(label.size())).at(0));
  }
  throw std::invalid_argument(path.string() + " has no line '" + label + "'");
}

bool in_initial_user_namespace(const Root& root) {
  const fs::path map = root / "/proc/self/uid_map";
  return !fs::exists(map) || contains(read_file(map), " 4294967295");
}

}  // namespace

Reading<Memlock> collect_memlock(const Root& root) {
  return try_reading([&] {
    Memlock memlock;
    const std::string soft_limit = field(root / "/proc/self/limits", "Max locked memory");
    if (soft_limit != "unlimited") memlock.limit_bytes = expect_integer(soft_limit);
    const std::int64_t capabilities =
        expect_integer(field(root / "/proc/self/status", "CapEff:"), 16);
    memlock.exempt = (capabilities >> CAP_IPC_LOCK & 1) != 0 && in_initial_user_namespace(root);
    return memlock;
  });
}

}  // namespace krepro
