// Stand-ins for what is known by its shape: IP addresses, MACs, GUIDs, GIDs and UUIDs.
#pragma once

#include <optional>
#include <random>

#include "reports/masking/edits.hpp"

namespace krepro {

class AddressMasker {
 public:
  explicit AddressMasker(std::uint64_t seed) : random_(seed) {}

  void mask(Edits& edits);

  /// Hex digits with any separators, which it keeps. Equal digits get equal stand-ins.
  std::string identifier(std::string_view text);

  /// The digits of each so far, in lower case.
  const std::map<std::string, std::string>& identifiers() const { return identifiers_; }

 private:
  using Bytes = std::vector<unsigned char>;

  /// Two addresses share as many leading bits afterwards as before, so every subnet survives.
  Bytes shuffle(Bytes address, std::size_t kept_bytes);
  Bytes ipv4(const Bytes& address);
  Bytes ipv6(Bytes address);

  void mask_dotted(Edits& edits, std::string_view run);
  void mask_colon_run(Edits& edits, std::string_view run);
  std::optional<std::string> colon_separated(std::string_view text);
  std::optional<std::string> decimal_gid(std::string_view text);

  std::mt19937_64 random_;
  std::map<std::string, bool> flips_;  ///< by the bits before
  std::map<unsigned char, std::size_t> first_octets_;
  std::map<std::string, std::string> identifiers_;
};

}  // namespace krepro
