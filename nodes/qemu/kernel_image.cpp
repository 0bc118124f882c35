#include "nodes/qemu/kernel_image.hpp"

#include <boost/endian/conversion.hpp>

#include "base/archive/archive.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

using namespace std::string_view_literals;

/// A little-endian field of up to four bytes; zero past the end.
std::size_t field(const fs::path& file, std::size_t offset, std::size_t size) {
  std::string bytes = read_part(file, offset, size);
  bytes.resize(4);
  return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
}

bool has_at(const fs::path& file, std::size_t offset, std::string_view magic) {
  return read_part(file, offset, magic.size()) == magic;
}

/// A block at a time, since an image can be larger than the controller should grow.
std::optional<std::size_t> find_in(const fs::path& file, std::string_view text, std::size_t from) {
  for (;; from += kMiB) {
    const std::string block = read_part(file, from, kMiB + text.size());
    if (const std::size_t at = block.find(text); at != std::string::npos) return from + at;
    if (block.size() <= kMiB) return std::nullopt;
  }
}

/// Empty unless the text at `offset` starts like a kernel release.
std::string release_at(const fs::path& file, std::size_t offset) {
  const std::string text = read_part(file, offset, 65);
  const std::string word = text.substr(0, text.find_first_of(" /\0"sv));
  return !word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) != 0 ? word : "";
}

/// Offsets are those of the x86 boot protocol.
KernelImage read_bzimage(const fs::path& file) {
  constexpr std::size_t kParagraph = 16;
  const std::size_t size = (field(file, 0x1f1, 1) + 1) * 512 + field(file, 0x1f4, 4) * kParagraph;
  if (fs::file_size(file) + kParagraph <= size) {
    throw Error(file.string() + " is cut short", "Copy or build it again");
  }
  const bool is_64_bit = (field(file, 0x236, 2) & 1U) != 0;
  return {file, release_at(file, 0x200 + field(file, 0x20e, 2)), is_64_bit ? "x86_64" : "i386"};
}

bool is_arm64_image(const fs::path& file) { return has_at(file, 56, "ARM\x64"); }

KernelImage read_arm64_image(const fs::path& file) {
  constexpr std::string_view kBanner = "Linux version ";
  KernelImage image{file, "", "aarch64"};
  for (auto at = find_in(file, kBanner, 0); at; at = find_in(file, kBanner, *at + 1)) {
    image.release = release_at(file, *at + kBanner.size());
    if (!image.release.empty()) break;
  }
  return image;
}

KernelImage read_any_image(const fs::path& file, const fs::path& scratch) {
  if (has_at(file, 0x202, "HdrS")) return read_bzimage(file);
  if (is_arm64_image(file)) return read_arm64_image(file);
  const fs::path raw = scratch / "Image";
  if (has_at(file, 0, "\x1f\x8b")) {
    decompress(file, raw);
  } else if (has_at(file, 0, "MZ")) {
    // The zboot header need not come first: an outer EFI stub may hold it.
    const auto header = find_in(file, "MZ\0\0zimg"sv, 0);
    if (!header) return {};
    decompress(file, raw, *header + field(file, *header + 8, 4), field(file, *header + 12, 4));
  } else {
    return {};
  }
  return is_arm64_image(raw) ? read_arm64_image(raw) : KernelImage{};
}

}  // namespace

KernelImage read_kernel_image(const fs::path& file, const fs::path& scratch) {
  KernelImage image = read_any_image(file, scratch);
  if (image.release.empty()) {
    throw Error(file.string() + " is not a bootable Linux kernel",
                "Name a bzImage, an arm64 Image, a vmlinuz or a kernel's .deb");
  }
  return image;
}

}  // namespace krepro
