#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

namespace krepro {

/// Where collectors read a node's files: "/" on the node itself, or a copy of its tree.
class Root {
 public:
  explicit Root(fs::path top = "/") : top_(std::move(top)) {}

  /// `path` is as the node knows it, such as "/proc/meminfo".
  fs::path operator/(const fs::path& path) const { return top_ / path.relative_path(); }

  /// The files that fit a glob, which may have braces; sorted, and named as the node knows them.
  std::vector<fs::path> matching(const std::string& pattern) const;

  /// Only then do system calls speak of the same node as the files.
  bool is_live() const { return top_ == "/"; }

 private:
  fs::path top_;
};

/// A file that holds one value, as in sysfs.
inline std::string read_value(const fs::path& path) { return std::string(trim(read_file(path))); }

/// Throws std::invalid_argument for anything else, which try_reading keeps as the reason.
inline std::int64_t expect_integer(std::string_view text, int base = 10) {
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  if (const auto number = parse_integer(text, base)) return *number;
  throw std::invalid_argument("expected a number, found '" + std::string(text) + "'");
}

}  // namespace krepro
