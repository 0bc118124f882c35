// Reads the files in a folder or an archive, nested and compressed in any mix, as streams. Nothing
// is written to disk.
#pragma once

#include <functional>

#include "base/files.hpp"

namespace krepro {

/// Gives the next piece, which lasts until the next call, and an empty one at the end.
using ByteStream = std::function<std::string_view()>;

struct FoundFile {
  std::string name;    ///< as "sosreport.tar.xz/sosreport-a/var/log/kern.log.2.gz"
  std::string member;  ///< within the nearest archive or the named folder; empty for neither
};

class FileVisitor {
 public:
  virtual ~FileVisitor() = default;

  /// Asked of each member, archives too, before it is opened.
  virtual bool wants(const std::string& member) = 0;
  /// `content` is decompressed, and is no archive. Its first piece has 512 bytes, if the file does.
  virtual void read(const FoundFile& file, const ByteStream& content) = 0;
  /// The rest of it cannot be read. Its stream ends, and the walk goes on.
  virtual void damaged(const std::string& name, const std::string& why) = 0;
};

/// A large sosreport has three layers, 100,000 files and 2 GiB, packed about 20 to 1.
struct WalkLimits {
  int layers = 8;
  std::uint64_t files = 1'000'000;
  std::uint64_t unpacked_bytes = std::uint64_t{32} * kGiB;
  std::uint64_t ratio = 2000;  ///< of unpacked to packed, which gzip never reaches
  std::uint64_t ratio_from_bytes = 256 * kMiB;
};

/// "-" is stdin. Throws std::system_error if `path` itself cannot be opened, and Error past a
/// limit.
void walk_files(const fs::path& path, FileVisitor& visitor, const WalkLimits& limits = {});

}  // namespace krepro
