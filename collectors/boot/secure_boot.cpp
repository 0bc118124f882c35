#include "collectors/boot/secure_boot.hpp"

#include <zlib.h>

#include <array>
#include <boost/endian/conversion.hpp>
#include <memory>

namespace krepro {
namespace {

std::optional<std::string> read_efivar(const Root& root, const std::string& file) {
  const std::string content = read_if_there(root / ("/sys/firmware/efi/efivars/" + file));
  return content.size() > 4 ? std::optional(content.substr(4)) : std::nullopt;
}

}  // namespace

std::optional<std::string> efi_variable(const Root& root, const std::string& name) {
  return read_efivar(root, name + "-8be4df61-93ca-11d2-aa0d-00e098032b8c");
}

bool secure_boot_is_on(const Root& root) {
  // After mokutil --disable-validation, shim loads anything.
  const auto shim_is_lax = read_efivar(root, "MokSBStateRT-605dab50-e046-4300-abb6-3dd810dd8b23");
  if (shim_is_lax && shim_is_lax->front() == 1) return false;
  if (const auto variable = efi_variable(root, "SecureBoot")) return variable->front() == 1;
  return contains(read_if_there(root / "/sys/kernel/security/lockdown"), "[integrity]");
}

std::optional<bool> is_signed(const fs::path& image) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(image.c_str(), "rb"), gzclose);
  std::array<unsigned char, 4096> head{};
  if (!file || gzread(file.get(), head.data(), head.size()) <= 0) return std::nullopt;
  constexpr std::size_t kCertificateSize = 24 + 112 + 4 * 8 + 4;  // from the PE header
  const std::size_t header = boost::endian::load_little_u32(&head[0x3c]);
  if (header + kCertificateSize + 4 > head.size() || head[header] != 'P') return std::nullopt;
  return boost::endian::load_little_u32(&head[header + kCertificateSize]) > 0;
}

}  // namespace krepro
