#include "nodes/ssh/gpu_users.hpp"

#include <re2/re2.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace krepro {

const char* const kListGpuUsers =
    "echo; timeout 60 nvidia-smi --query-compute-apps=pid,process_name --format=csv,noheader "
    "2>/dev/null | sed -n 's/^[0-9]/krepro-gpu-user &/p'";

std::optional<std::string> first_gpu_user(std::string_view listing, const SshSettings& settings,
                                          bool after_a_test) {
  static const RE2 desktop(
      "gnome-remote-desktop-daemon|gnome-shell|gnome-control-center|nautilus|"
      "snapd-desktop-integration|xdg-desktop-portal[-a-z]*|Xorg|Xwayland|sunshine(-.*)?");
  // A wrapped test runs from a descriptor, and the driver has no name for a process that is ending.
  static const RE2 own(
      R"(.*/(\.cache/krepro/copies|libexec/krepro)/.*|/proc/self/fd/3|\[No data\])");
  static const RE2 entry(R"(krepro-gpu-user (\d+, (.*)))");
  for (const std::string_view line : split_lines(listing)) {
    std::string user, program;
    if (!RE2::FullMatch(std::string(line), entry, &user, &program)) continue;
    const std::string name = fs::path(program).filename();
    const auto is_named = [&](const std::string& each) { return each == name || each == program; };
    if (!RE2::FullMatch(name, desktop) && !(after_a_test && RE2::FullMatch(program, own)) &&
        std::ranges::none_of(settings.desktop_programs, is_named))
      return user;
  }
  return std::nullopt;
}

std::optional<std::string> find_gpu_user(const Host& host, const SshSettings& settings,
                                         bool after_a_test) {
  if (!host.facts().has_nvidia_smi) return std::nullopt;
  const Finished listing = host.try_run(kListGpuUsers, std::chrono::minutes(2));
  // With no status nvidia-smi is stuck, which may be the very fault that a test has found.
  if (listing.status && !listing.succeeded())
    throw Error("asking what uses its GPU gave " + listing.describe(), "Check its network")
        .at(host.name());
  return first_gpu_user(listing.output, settings, after_a_test);
}

}  // namespace krepro
