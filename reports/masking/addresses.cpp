#include "reports/masking/addresses.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.hpp"

namespace krepro {
namespace {

bool is_hex(char letter) { return std::isxdigit(static_cast<unsigned char>(letter)) != 0; }
bool matches(std::string_view text, const RE2& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

bool is_link_local(const std::vector<unsigned char>& ip) { return ip[0] == 169 && ip[1] == 254; }

bool is_private(const std::vector<unsigned char>& ip) {
  return ip[0] == 10 || (ip[0] == 192 && ip[1] == 168) || (ip[0] == 172 && ip[1] / 16 == 1) ||
         (ip[0] == 100 && ip[1] / 64 == 1) || is_link_local(ip);
}

/// By the words around it, since four numbers alone could be either.
bool reads_as_version(const Edits& edits, std::string_view dotted) {
  static const RE2 kBefore(
      R"((?i)(?:(?:version|\bver|release|==|~|\bv|cuda|\.so|firmware|\bfw|bios)["':= .]*|)"
      // A product, or one of its packages.
      R"((?:\b|lib)(?:cu(?:dnn|blas|fft|rand|solver|sparse|file|tensor|pti|da-)|tensorrt|nvinfer|nvjpeg|npp|nsight|)"
      R"((?:mlnx_)?ofed|doca|opencv)[\w+-]*(?::\w+)?["':=( ]*|)"
      // dpkg -l, apt list, and what apt says as it works.
      R"((?:^|\n)[hirpu][cfhintuw]r? +[a-z\d][\w.+:-]+ +|(?:^|\n)[a-z\d][\w.+-]+/[a-z][a-z,-]+ |)"
      R"((?:Unpacking|Setting up|Removing) \S+ \(|\) over \(|)"
      // The second half of a version, but not of a range of addresses.
      R"([^\d.]\d+\.\d+(?:\.\d+)?-)$)",
      RE2::Latin1);
  static const RE2 kAfter(
      R"(^(?:[+~]|-\d+[a-z+~"]|\.(?:post|dev|rc)\d|-(?:py|cp)\d|(?:-\d+)?[ _.]+(?:arm64|amd64|aarch64|x86_64|noarch)\b| +pypi_0))",
      RE2::Latin1);
  // A row of pip list, beside one whose version is no address.
  static const RE2 kRow(R"((?:^|\n)[A-Za-z][\w.-]* +$)", RE2::Latin1);
  static const RE2 kRowAbove(R"(\n[A-Za-z][\w.-]* +\d+\.\d+\.\d+(?:[a-z+]\S*)?\r?\n.*$)",
                             RE2::Latin1);
  static const RE2 kRowBelow(R"(^\r?\n[A-Za-z][\w.-]* +\d+\.\d+\.\d+(?:[a-z+]\S*)?\r?\n)",
                             RE2::Latin1);
  const std::string_view before = edits.before(dotted, 160), after = edits.after(dotted, 80);
  return matches(before, kBefore) || matches(after, kAfter) ||
         (!dotted.starts_with("10.") && matches(before, kRow) &&
          (matches(before, kRowAbove) || matches(after, kRowBelow)));
}

}  // namespace

AddressMasker::Bytes AddressMasker::shuffle(Bytes address, std::size_t kept_bytes) {
  std::string bits = std::to_string(address.size());
  for (std::size_t bit = 0; bit < 8 * address.size(); ++bit) {
    const auto place = static_cast<unsigned char>(0x80U >> bit % 8);
    const bool is_set = (address[bit / 8] & place) != 0;
    // The first always flips, so that no address stands in for itself.
    if (bit >= 8 * kept_bytes &&
        flips_.try_emplace(bits, bit == 8 * kept_bytes || random_() % 2 == 0).first->second)
      address[bit / 8] ^= place;
    bits += is_set ? '1' : '0';
  }
  return address;
}

AddressMasker::Bytes AddressMasker::ipv4(const Bytes& address) {
  // Unspecified, loopback, multicast, netmasks, and our own stand-ins say nothing of anyone.
  if (address[0] == 0 || address[0] == 127 || address[0] >= 224) return address;
  if (is_link_local(address)) return shuffle(address, 2);
  Bytes masked = shuffle(address, 1);
  // 240/4 is reserved, so a stand-in is nobody's address.
  masked[0] = static_cast<unsigned char>(
      240 + first_octets_.try_emplace(address[0], first_octets_.size()).first->second % 15);
  return masked;
}

AddressMasker::Bytes AddressMasker::ipv6(Bytes address) {
  if (address[0] == 0xff) return address;
  if (std::all_of(address.begin(), address.begin() + 10, std::logical_not<>())) {
    std::ranges::copy(ipv4({address.begin() + 12, address.end()}), address.begin() + 12);
    return address;
  }
  Bytes masked = shuffle(address, address[0] == 0xfe && address[1] == 0x80 ? 8 : 2);
  if (address[11] != 0xff || address[12] != 0xfe) return masked;
  // Its end is made of a MAC, and goes with that MAC's stand-in.
  const Bytes mac = {static_cast<unsigned char>(address[8] ^ 2U),
                     address[9],
                     address[10],
                     address[13],
                     address[14],
                     address[15]};
  const std::string digits = identifier(fmt::format("{:02x}", fmt::join(mac, "")));
  boost::algorithm::unhex(digits.substr(0, 6) + "fffe" + digits.substr(6), masked.begin() + 8);
  masked[8] ^= 2U;
  return masked;
}

std::string AddressMasker::identifier(std::string_view text) {
  std::string digits;
  for (const char letter : text) {
    if (is_hex(letter)) digits += static_cast<char>(std::tolower(letter));
  }
  std::string masked(text);
  if (digits.size() < 8 || digits.find_first_not_of(digits.front()) == std::string::npos)
    return masked;
  const std::string& stand_in =
      identifiers_
          .try_emplace(digits, fmt::format("02{:0{}x}", identifiers_.size() + 1, digits.size() - 2))
          .first->second;
  std::size_t next = 0;
  for (char& letter : masked) {
    if (is_hex(letter)) letter = stand_in.at(next++);
  }
  return masked;
}

/// Numbers with dots between them are mostly versions, and a private address seldom is one.
void AddressMasker::mask_dotted(Edits& edits, std::string_view run) {
  const auto numbers = split(run, ".");
  for (std::size_t first = 0; first + 4 <= numbers.size(); ++first) {
    const std::string_view text(numbers[first].begin(), numbers[first + 3].end());
    Bytes address(4);
    if (inet_pton(AF_INET, std::string(text).c_str(), address.data()) != 1) continue;
    const bool is_alone =
        numbers.size() == 4 && edits.starts_a_word(text) && edits.ends_a_word(text);
    const bool is_version = reads_as_version(edits, text);
    const bool has_port =
        first == 0 && numbers.size() == 5 && numbers[4].size() > 3 && edits.starts_a_word(text);
    // 10.3.7.77 is a version of cuRAND, so there the words around it decide.
    if ((is_private(address) && (address[0] != 10 || !is_version)) ||
        ((is_alone || has_port) && !is_version))
      return edits.replace(text, fmt::format("{}", fmt::join(ipv4(address), ".")));
  }
}

/// As perftest prints one: 16 bytes in decimal.
std::optional<std::string> AddressMasker::decimal_gid(std::string_view text) {
  Bytes address;
  for (const std::string_view group : split(text, ":")) {
    const auto byte = parse_integer<unsigned char>(group);
    if (!byte) return std::nullopt;
    address.push_back(*byte);
  }
  if (address.size() != 16) return std::nullopt;
  return fmt::format("{:02}", fmt::join(ipv6(address), ":"));
}

std::optional<std::string> AddressMasker::colon_separated(std::string_view text) {
  static const RE2 kIdentifier(R"(^(\w\w(:\w\w){5,}|\w{4}(:\w{4}){3})$)");
  constexpr std::size_t kWrittenInFull = 39;
  if (auto gid = decimal_gid(text)) return gid;
  if (matches(text, kIdentifier)) return identifier(text);
  Bytes address(16);
  if (split(text, ":").size() < 2 || text.find_first_of("0123456789") == std::string_view::npos ||
      inet_pton(AF_INET6, std::string(text).c_str(), address.data()) != 1)
    return std::nullopt;
  address = ipv6(address);
  std::array<char, INET6_ADDRSTRLEN> brief{};
  if (text.size() != kWrittenInFull)
    return inet_ntop(AF_INET6, address.data(), brief.data(), brief.size());
  std::string full = fmt::format("{:02x}", fmt::join(address, ""));
  for (std::size_t at = 4; at < full.size(); at += 5) full.insert(at, 1, ':');
  return full;
}

/// A label before it or a port after it may have run into it, as in "eth0:fe80::1:".
void AddressMasker::mask_colon_run(Edits& edits, std::string_view run) {
  constexpr std::size_t kMaxShed = 10;
  if (std::ranges::count(run, ':') < 3 && !contains(run, "::")) return;
  for (std::size_t start = 0; start < std::min(run.size(), kMaxShed); ++start) {
    for (std::size_t shed = 0; shed < kMaxShed && start + shed < run.size(); ++shed) {
      const std::string_view text = run.substr(start, run.size() - start - shed);
      const std::string_view next = edits.after(text, 2);
      const bool runs_into_ipv4 = next.size() == 2 && next[0] == '.' &&
                                  std::isdigit(static_cast<unsigned char>(next[1])) != 0;
      // NCCL prints a GID straight after its label.
      const bool has_begun =
          edits.starts_a_word(text) || text.starts_with("::") || edits.before(text, 4) == "Gids";
      if (!has_begun || !edits.ends_a_word(text) || (runs_into_ipv4 && text.starts_with("::")))
        continue;
      if (const auto masked = colon_separated(text)) return edits.replace(text, *masked);
    }
  }
}

void AddressMasker::mask(Edits& edits) {
  static const RE2 kUuid(
      R"([[:xdigit:]]{8}(?:(?:-|\\x2d)[[:xdigit:]]{4}){3}(?:-|\\x2d)[[:xdigit:]]{12})",
      RE2::Latin1);
  static const RE2 kColonRun("[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:]*", RE2::Latin1);
  static const RE2 kDotted(R"(\d+(?:\.\d+){3,})", RE2::Latin1);
  static const RE2 kLabelled(
      R"((?i:(?:enx|wlx|wwx|ibx|eui\.|(?:guid|switch_?id|hwaddr|\bmac)[^\n\d]{0,24}?(?:0x)?|(?:mlx\d_\d+|roce\w+|rxe\d+)\s+))([[:xdigit:]]{12,32})|)"
      R"((?i:uuid[="'/: ]+)([[:xdigit:]]{4,8}-[[:xdigit:]]{2,4}|[[:xdigit:]]{16})\b)",
      RE2::Latin1);
  static const RE2 kUnmitigated(
      R"([[:xdigit:]]{32,}|[[:xdigit:]]{2,}(?:-[[:xdigit:]]{2}){5,}|[[:xdigit:]]{4}\.[[:xdigit:]]{4}\.[[:xdigit:]]{4})",
      RE2::Latin1);
  edits.for_each_match(kUuid, [&](const auto& found) {
    edits.replace(found[0],
                  identifier(boost::replace_all_copy(std::string(found[0]), "\\x2d", "-")));
  });
  edits.for_each_match(kDotted, [&](const auto& found) { mask_dotted(edits, found[0]); });
  edits.for_each_match(kColonRun, [&](const auto& found) { mask_colon_run(edits, found[0]); });
  edits.for_each_match(kLabelled, [&](const auto& found) {
    const std::string_view digits = found[1].empty() ? found[2] : found[1];
    edits.replace(digits, identifier(digits));
  });
  static const RE2 kHalves(R"(GID:? \d* ?\(([[:xdigit:]]+)/([[:xdigit:]]+)\))",
                           RE2::Latin1);  // as NCCL logs one
  edits.for_each_match(kHalves, [&](const auto& found) {
    for (const std::string_view half : {found[1], found[2]}) edits.replace(half, identifier(half));
  });
  // A machine id, and a MAC as Windows or Cisco write it; not a checksum, nor a date.
  edits.for_each_match(kUnmitigated, [&](const auto& found) {
    const std::string_view text = found[0];
    const bool has_its_shape = contains(text, "-") ? text[2] == '-' : text.size() <= 32;
    if (has_its_shape && edits.starts_a_word(text) && edits.ends_a_word(text))
      edits.replace(text, identifier(text));
  });
}

}  // namespace krepro
