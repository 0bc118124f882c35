#include "base/archive/file_walk.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <memory>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

/// One layer of packing, which libarchive takes off. Damage throws std::system_error.
class Layer {
 public:
  enum class Of { compression, archive };

  Layer(Of what, const ByteStream& source) : source_(source) {
    if (what == Of::compression) {
      archive_read_support_filter_gzip(reader_.get());
      archive_read_support_filter_xz(reader_.get());
      archive_read_support_filter_zstd(reader_.get());
      archive_read_support_filter_bzip2(reader_.get());
      archive_read_support_filter_lz4(reader_.get());
      archive_read_support_format_raw(reader_.get());
      archive_read_support_format_empty(reader_.get());
    } else {
      archive_read_support_format_tar(reader_.get());
      archive_read_support_format_zip_streamable(reader_.get());
    }
    check(archive_read_open(reader_.get(), this, nullptr, pull, nullptr));
  }

  int compressions() const { return archive_filter_count(reader_.get()) - 1; }

  int format() const { return archive_format(reader_.get()); }

  /// Null at the end.
  archive_entry* next_entry() {
    archive_entry* entry = nullptr;
    return check(archive_read_next_header(reader_.get(), &entry)) ? entry : nullptr;
  }

  std::string_view next_piece() {
    const void* data = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    while (check(archive_read_data_block(reader_.get(), &data, &size, &offset))) {
      if (size > 0) return {static_cast<const char*>(data), size};
    }
    return {};
  }

 private:
  static la_ssize_t pull(archive*, void* self, const void** data) {
    auto& layer = *static_cast<Layer*>(self);
    try {
      const std::string_view piece = layer.source_();
      *data = piece.data();
      return std::ssize(piece);
    } catch (...) {  // it must not unwind through C
      layer.thrown_ = std::current_exception();
      return -1;
    }
  }

  /// False at the end.
  bool check(int status) const {
    if (thrown_) std::rethrow_exception(thrown_);
    if (status >= ARCHIVE_WARN && status != ARCHIVE_RETRY) return status != ARCHIVE_EOF;
    const char* message = archive_error_string(reader_.get());
    throw std::system_error(EBADMSG, std::generic_category(),
                            message != nullptr ? message : "it is cut short");
  }

  const ByteStream& source_;
  std::exception_ptr thrown_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
};

/// libarchive would also take a log that starts with NULs for an empty tar.
bool is_archive(std::string_view start) {
  constexpr std::size_t kTarMagicAt = 257;
  return start.starts_with("PK\3\4") ||
         (start.size() > kTarMagicAt && start[kTarMagicAt - 1] == '\0' &&
          start.substr(kTarMagicAt).starts_with("ustar"));
}

class Walk {
 public:
  Walk(FileVisitor& visitor, const WalkLimits& limits) : visitor_(visitor), limits_(limits) {}

  void open(const FoundFile& file, const Fd& source) {
    const ByteStream bytes = [&] {
      const ssize_t size = ::read(source.get(), block_.data(), block_.size());
      if (size < 0) throw_errno("reading");
      packed_ += static_cast<std::uint64_t>(size);
      return std::string_view(block_.data(), static_cast<std::size_t>(size));
    };
    unpack(file, bytes, 0);
  }

  /// Links to folders are not followed, since they may lead in a circle.
  void list(const fs::path& top, const fs::path& folder) {
    for (const fs::path& path : list_directory(folder)) {
      const FoundFile file{path, path.lexically_relative(top)};
      count_file(file.name);
      try {
        if (fs::is_directory(fs::symlink_status(path))) {
          list(top, path);
        } else if (visitor_.wants(file.member) && fs::is_regular_file(path)) {
          open(file, open_file(path, O_RDONLY));
        }
      } catch (const std::system_error& error) {
        visitor_.damaged(file.name, error.code().message());
      }
    }
  }

 private:
  void unpack(const FoundFile& file, const ByteStream& source, int layers) {
    try {
      Layer compression(Layer::Of::compression, source);
      const bool is_compressed = compression.compressions() > 0;
      bool has_ended = compression.next_entry() == nullptr;
      const ByteStream rest = [&] {
        const std::string_view piece = has_ended ? "" : compression.next_piece();
        has_ended = piece.empty();
        if (is_compressed) count_bytes(file.name, piece.size());
        return piece;
      };
      std::string start;
      while (start.size() < 512 && !has_ended) start += rest();
      bool has_started = start.empty();
      const ByteStream content = [&] { return std::exchange(has_started, true) ? rest() : start; };
      layers += compression.compressions() + (is_archive(start) ? 1 : 0);
      if (layers > limits_.layers)
        refuse(file.name, fmt::format("is packed over {} layers deep", limits_.layers));
      is_archive(start) ? read_members(file.name, content, layers) : hand_over(file, content);
    } catch (const std::system_error& error) {
      visitor_.damaged(file.name, error.what());
    }
  }

  void read_members(const std::string& name, const ByteStream& content, int layers) {
    Layer members(Layer::Of::archive, content);
    while (archive_entry* entry = members.next_entry()) {
      count_file(name);
      const char* path = archive_entry_pathname(entry);
      const std::string member =
          fs::path(path != nullptr ? path : "?").lexically_normal().relative_path();
      if (std::cmp_greater(archive_entry_size(entry), limits_.unpacked_bytes)) refuse_size(name);
      // A tar's bytes were counted as they were decompressed, but a zip's come out only here.
      const bool is_zip = (members.format() & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
      bool has_ended = false;
      const ByteStream bytes = [&] {
        const std::string_view piece = std::exchange(has_ended, true) ? "" : members.next_piece();
        has_ended = piece.empty();
        if (is_zip) count_bytes(name, piece.size());
        return piece;
      };
      if (archive_entry_filetype(entry) == AE_IFREG && visitor_.wants(member))
        unpack({fmt::format("{}/{}", name, member), member}, bytes, layers);
      while (!bytes().empty()) {
      }
    }
  }

  void hand_over(const FoundFile& file, const ByteStream& content) {
    bool is_damaged = false;
    visitor_.read(file, [&] {
      try {
        return is_damaged ? "" : content();
      } catch (const std::system_error& error) {
        visitor_.damaged(file.name, error.what());
        is_damaged = true;
        return std::string_view();
      }
    });
  }

  void count_file(const std::string& name) {
    if (++files_ > limits_.files)
      refuse(name, fmt::format("is past the limit of {} files", limits_.files));
  }

  void count_bytes(const std::string& name, std::size_t size) {
    unpacked_ += size;
    if (unpacked_ > limits_.unpacked_bytes) refuse_size(name);
    if (unpacked_ > limits_.ratio_from_bytes && unpacked_ / limits_.ratio > packed_)
      refuse(name, fmt::format("unpacks to over {} times its size", limits_.ratio));
  }

  [[noreturn]] void refuse_size(const std::string& name) const {
    refuse(name, "unpacks to over " + brief_size(limits_.unpacked_bytes));
  }

  [[noreturn]] static void refuse(const std::string& name, const std::string& why) {
    throw Error(printable(name) + ' ' + why, "Unpack the files that matter, and name them");
  }

  FileVisitor& visitor_;
  const WalkLimits& limits_;
  std::string block_ = std::string(128 * kKiB, '\0');
  std::uint64_t files_ = 0, packed_ = 0, unpacked_ = 0;
};

}  // namespace

void walk_files(const fs::path& path, FileVisitor& visitor, const WalkLimits& limits) {
  Walk walk(visitor, limits);
  if (path == "-") return walk.open({"stdin", ""}, Fd(dup(STDIN_FILENO)));
  if (fs::is_directory(path)) return walk.list(path, path);
  walk.open({path, ""}, open_file(path, O_RDONLY));
}

}  // namespace krepro
