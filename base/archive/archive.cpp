#include "base/archive/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sha2.h>

#include <array>
#include <ctime>

#include "base/error.hpp"

namespace krepro {
namespace {

[[noreturn]] void throw_archive_error(archive* failed, const fs::path& path) {
  const char* message = archive_error_string(failed);
  const std::string what = path.string() + ": " + (message != nullptr ? message : "archive error");
  throw_errno(what, archive_errno(failed) > 0 ? archive_errno(failed) : EINVAL);
}

/// A stretch of a file, as libarchive's input.
struct Slice {
  Fd file;
  std::size_t left;
  std::array<char, 64 * kKiB> block{};

  static la_ssize_t next(archive*, void* self, const void** data) {
    auto& slice = *static_cast<Slice*>(self);
    *data = slice.block.data();
    const ssize_t got =
        read(slice.file.get(), slice.block.data(), std::min(slice.block.size(), slice.left));
    if (got > 0) slice.left -= static_cast<std::size_t>(got);
    return got;
  }
};

using Reader = std::unique_ptr<archive, int (*)(archive*)>;

Reader decompressor() {
  Reader reader(archive_read_new(), archive_read_free);
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_filter_xz(reader.get());
  archive_read_support_filter_zstd(reader.get());
  archive_read_support_format_raw(reader.get());
  return reader;
}

}  // namespace

ArchiveWriter::ArchiveWriter(fs::path path, Format format)
    : path_(std::move(path)), archive_(archive_write_new(), archive_write_free) {
  if (format == Format::tar_gz) {
    check(archive_write_set_format_gnutar(archive_.get()));
    check(archive_write_add_filter_gzip(archive_.get()));
  } else if (format == Format::gzip) {
    check(archive_write_set_format_raw(archive_.get()));
    check(archive_write_add_filter_gzip(archive_.get()));
  } else {
    // Not compressed: in emulation, unpacking would cost more than it saves.
    check(archive_write_set_format_cpio_newc(archive_.get()));
  }
  check(archive_write_open_filename(archive_.get(), path_.c_str()));
}

void ArchiveWriter::check(std::int64_t status) const {
  if (status < 0) throw_archive_error(archive_.get(), path_);
}

void ArchiveWriter::add_header(const fs::path& name, mode_t mode, std::uintmax_t size) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), mode);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
  archive_entry_set_nlink(entry.get(), 1);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  check(archive_write_header(archive_.get(), entry.get()));
}

void ArchiveWriter::add_directory(const fs::path& name) { add_header(name, S_IFDIR | 0755, 0); }

void ArchiveWriter::add_text(const fs::path& name, std::string_view content, bool executable) {
  add_header(name, S_IFREG | (executable ? 0755 : 0644), content.size());
  check(archive_write_data(archive_.get(), content.data(), content.size()));
}

void ArchiveWriter::add_file(const fs::path& name, const fs::path& source) {
  Slice slice{open_file(source, O_RDONLY), fs::file_size(source)};
  const bool executable =
      (fs::status(source).permissions() & fs::perms::owner_exec) != fs::perms::none;
  add_header(name, S_IFREG | (executable ? 0755 : 0644), slice.left);
  while (slice.left > 0) {
    const void* data = nullptr;
    const la_ssize_t got = Slice::next(nullptr, &slice, &data);
    if (got <= 0) throw_errno(source, got < 0 ? errno : EIO);
    check(archive_write_data(archive_.get(), data, static_cast<std::size_t>(got)));
  }
}

void ArchiveWriter::close() { check(archive_write_close(archive_.get())); }

void decompress(const fs::path& source, const fs::path& target, std::size_t offset,
                std::size_t size) {
  Slice slice{open_file(source, O_RDONLY), size};
  lseek(slice.file.get(), static_cast<off_t>(offset), SEEK_SET);
  const Reader reader = decompressor();
  archive_entry* entry = nullptr;
  const Fd output = open_file(target, O_WRONLY | O_CREAT | O_TRUNC);
  if (archive_read_open(reader.get(), &slice, nullptr, Slice::next, nullptr) != ARCHIVE_OK ||
      archive_read_next_header(reader.get(), &entry) != ARCHIVE_OK ||
      archive_read_data_into_fd(reader.get(), output.get()) != ARCHIVE_OK) {
    throw_archive_error(reader.get(), source);
  }
}

void stream_file(const fs::path& source, const std::function<void(std::string_view)>& take) {
  if (fs::is_directory(source)) throw_errno(source, EISDIR);
  const Fd file = source == "-" ? Fd(dup(STDIN_FILENO)) : open_file(source, O_RDONLY);
  const Reader reader = decompressor();
  archive_read_support_format_empty(reader.get());
  archive_entry* entry = nullptr;
  int status = archive_read_open_fd(reader.get(), file.get(), 128 * kKiB);
  if (status == ARCHIVE_OK) status = archive_read_next_header(reader.get(), &entry);
  while (status == ARCHIVE_OK) {
    const void* data = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    status = archive_read_data_block(reader.get(), &data, &size, &offset);
    if (status == ARCHIVE_OK) take({static_cast<const char*>(data), size});
  }
  if (status != ARCHIVE_EOF) throw_archive_error(reader.get(), source);
}

bool unzip_file(const fs::path& zip, std::string_view name, const fs::path& target) {
  const Reader reader(archive_read_new(), archive_read_free);
  archive_read_support_format_zip(reader.get());
  int status = archive_read_open_filename(reader.get(), zip.c_str(), 64 * kKiB);
  archive_entry* entry = nullptr;
  while (status == ARCHIVE_OK &&
         (status = archive_read_next_header(reader.get(), &entry)) == ARCHIVE_OK) {
    if (name != archive_entry_pathname(entry)) continue;
    const Fd output = open_file(target, O_WRONLY | O_CREAT | O_TRUNC);
    status = archive_read_data_into_fd(reader.get(), output.get());
    if (status == ARCHIVE_OK) return true;
  }
  if (status != ARCHIVE_EOF) throw_archive_error(reader.get(), zip);
  return false;
}

std::string sha256_of(std::string_view data) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
  return SHA256Data(reinterpret_cast<const std::uint8_t*>(data.data()), data.size(), digest.data());
}

std::string sha256_of_file(const fs::path& path) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
  if (SHA256File(path.c_str(), digest.data()) == nullptr) throw_errno(path);
  return digest.data();
}

}  // namespace krepro
