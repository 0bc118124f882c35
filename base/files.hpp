// Whole-file operations. Failures throw std::system_error, naming the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "base/fd.hpp"

namespace krepro {

namespace fs = std::filesystem;

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;
constexpr std::size_t kGiB = 1024 * kMiB;

/// Always close-on-exec.
Fd open_file(const fs::path& path, int flags);

/// A file longer than `limit` fails with EFBIG as soon as that is known.
std::string read_file(const fs::path& path, std::size_t limit = 256 * kMiB);

/// Empty if it cannot be read.
std::string read_if_there(const fs::path& file);

/// `size` bytes from `offset`, or fewer.
std::string read_part(const fs::path& path, std::size_t offset, std::size_t size);

/// The last `size` bytes, or fewer.
std::string read_tail(const fs::path& path, std::size_t size);

void write_all(int fd, std::string_view data, const std::string& name);

/// Makes the folders it needs. After a power cut the file is either the old one or the new one.
void write_file(const fs::path& path, std::string_view data);

/// The disk is full, or this user's share of it.
bool is_for_lack_of_room(const std::system_error& error);

/// Takes up that much of the disk, for when it is needed.
void reserve_file(const fs::path& path, std::size_t size);

/// Makes new names in `directory` survive a power cut.
void sync_directory(const fs::path& directory);

/// Sorted. Empty if `directory` does not exist.
std::vector<fs::path> list_directory(const fs::path& directory);

/// Empty at the start, since a killed program leaves it behind, and gone at the end.
struct ScratchFolder {
  explicit ScratchFolder(fs::path where) : path(std::move(where)) {
    fs::remove_all(path);
    fs::create_directories(path);
  }
  /// A new one that only this user can enter.
  static ScratchFolder temporary();
  /// The same, but with an empty path if the disk is full.
  static ScratchFolder temporary_if_room();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  fs::path path;

 private:
  enum AsItIs { kAsItIs };
  ScratchFolder(fs::path where, AsItIs) : path(std::move(where)) {}
};

/// Replaces a leading "~/", as a shell would have.
fs::path expand_home(const std::string& path);

/// krepro's folder under an XDG base directory, such as ("XDG_CACHE_HOME", "~/.cache").
fs::path xdg_folder(const char* variable, const std::string& usual);

}  // namespace krepro
