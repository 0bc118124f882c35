#include "diagnosis/node/apt_pins.hpp"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>

namespace krepro {
namespace {

// apt gives these to an installed version, and to one that a repository offers.
constexpr std::int64_t kInstalledPriority = 100, kOfferedPriority = 500;

bool matches_apt_pattern(const std::string& pattern, const std::string& text) {
  if (pattern.size() > 1 && pattern.starts_with('/') && pattern.ends_with('/'))
    return RE2::PartialMatch(text, RE2("(?i)" + pattern.substr(1, pattern.size() - 2), RE2::Quiet));
  return fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

bool names_package(const AptPin& pin, const std::string& name, const InstalledPackage& package) {
  return std::ranges::any_of(pin.packages, [&](const std::string& pattern) {
    if (pattern.starts_with("src:"))
      return matches_apt_pattern(pattern.substr(4), package.source.empty() ? name : package.source);
    // A lone * ranks whole repositories.
    return pattern != "*" && matches_apt_pattern(pattern.substr(0, pattern.find(':')), name);
  });
}

std::optional<std::string> pinned_versions(const AptPin& pin) {
  const auto words = split(pin.pin);
  return words.size() > 1 && words[0] == "version" ? std::optional<std::string>(words[1])
                                                   : std::nullopt;
}

/// DGX OS's own pins shut out NVIDIA's CUDA repository, which has no kernels.
bool covers_ubuntu(const AptPin& pin) {
  static const RE2 kEvery(
      R"((release|origin)\s+("?\*"?|\w=\*|o=Ubuntu\*?|"?[\w.*]*ubuntu\.com"?))");
  return RE2::FullMatch(pin.pin, kEvery) || pinned_versions(pin) == "*";
}

bool shuts_out(const AptPin& pin) { return pin.priority != 0 && pin.priority < kInstalledPriority; }

}  // namespace

std::optional<std::string> find_pin(const std::vector<AptPin>& pins, const std::string& name,
                                    const InstalledPackage& package) {
  for (const AptPin& pin : pins) {
    if (!names_package(pin, name, package)) continue;
    // The first pin that fits a version decides, so none after this one counts.
    // One with a * fits the installed version too, which a low priority then does not favour.
    if (covers_ubuntu(pin))
      return (pin.pin.ends_with('*') ? pin.priority < 0 : shuts_out(pin)) ? std::optional(pin.file)
                                                                          : std::nullopt;
    const std::optional<std::string> versions = pinned_versions(pin);
    if (versions &&
        (matches_apt_pattern(*versions, package.version) ? pin.priority > kOfferedPriority
                                                         : shuts_out(pin)))
      return pin.file;
  }
  return std::nullopt;
}

std::map<std::string, std::string> find_barred_kernels(const std::vector<AptPin>& pins) {
  static const RE2 kRelease(R"(linux-.*\d\\?\.[\d*].*)");
  static const RE2 kSeries(R"(.*-(hwe-)?\d+\.\d+\*?)");
  std::map<std::string, std::string> barred;
  for (const AptPin& pin : pins) {
    if (pin.priority >= 0 || !(covers_ubuntu(pin) || pinned_versions(pin))) continue;
    for (const std::string& pattern : pin.packages) {
      if (RE2::PartialMatch(pattern, kRelease) &&
          !(contains(pattern, "-nvidia-") && RE2::FullMatch(pattern, kSeries)))
        barred.emplace(pattern, pin.file);
    }
  }
  return barred;
}

}  // namespace krepro
