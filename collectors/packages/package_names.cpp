// With std::regex, since the helper is static and RE2 is not everywhere.
#include "collectors/packages/package_names.hpp"

#include <regex>

namespace krepro {
namespace {

constexpr std::size_t kLongestName = 255;  // std::regex recurses for each character

}  // namespace

bool is_kernel_metapackage(const std::string& name) {
  static const std::regex kFlavoured(
      "linux-((image|headers|tools|modules)-(.*-)?)?(nvidia|generic|lowlatency|oem|virtual|arm64|"
      "amd64)(-.*)?");
  static const std::regex kParticular(R"(\d+\.\d+\.\d+-\d|-common$|-host$)");
  return name.size() <= kLongestName && std::regex_match(name, kFlavoured) &&
         !std::regex_search(name, kParticular);
}

std::string flavour_of(const std::string& release) {
  static const std::regex kRelease(R"(\d+\.\d+\.\d+(?:-\d+|\+\w+)?-(.+))");
  std::smatch match;
  return release.size() <= kLongestName && std::regex_match(release, match, kRelease) ? match.str(1)
                                                                                      : "";
}

bool follows_flavour(const std::string& name, const std::string& flavour) {
  static const std::regex kSeries(R"((-hwe)?(-\d+\.\d+[a-z]?)?(-edge)?$)");
  return is_kernel_metapackage(name) &&
         std::regex_replace(name, kSeries, "").ends_with('-' + flavour);
}

}  // namespace krepro
