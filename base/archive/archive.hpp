// Archives, compressed files and checksums. Not part of the agent, which is linked statically.
#pragma once

#include <functional>
#include <memory>

#include "base/files.hpp"

struct archive;

namespace krepro {

class ArchiveWriter {
 public:
  /// `gzip` takes one file, and is no archive.
  enum class Format { tar_gz, initramfs, gzip };

  /// Entries belong to root and bear no user name.
  ArchiveWriter(fs::path path, Format format);

  void add_directory(const fs::path& name);
  void add_text(const fs::path& name, std::string_view content, bool executable = false);
  void add_file(const fs::path& name, const fs::path& source);

  /// The archive is whole only once this returns.
  void close();

 private:
  void add_header(const fs::path& name, mode_t mode, std::uintmax_t size);
  void check(std::int64_t status) const;

  fs::path path_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

/// Copies `source` from `offset` on to `target`, undoing gzip, xz or zstd if it is compressed.
/// `size`, if given, is how much of `source` to read.
void decompress(const fs::path& source, const fs::path& target, std::size_t offset = 0,
                std::size_t size = SIZE_MAX);

/// Hands over a file's content piece by piece, undoing gzip, xz or zstd. "-" is stdin.
void stream_file(const fs::path& source, const std::function<void(std::string_view)>& take);

/// Copies the file called `name` out of a zip. False if it has none.
bool unzip_file(const fs::path& zip, std::string_view name, const fs::path& target);

std::string sha256_of(std::string_view data);
std::string sha256_of_file(const fs::path& path);

}  // namespace krepro
