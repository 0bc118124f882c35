#include "nodes/ssh/releases.hpp"

#include "base/text.hpp"
#include "collectors/packages/package_names.hpp"
#include "nodes/helper/system/apt.hpp"

namespace krepro {
namespace {

Words all_after(std::string_view prefix, const std::string& listing) {
  Words words;
  for (const std::string_view word : split(listing)) {
    if (word.starts_with(prefix)) words.emplace_back(word.substr(prefix.size()));
  }
  return words;
}

}  // namespace

Words kernels_on(const Host& host, const std::string& like) {
  Words releases = all_after(
      "linux-image-",
      host.run("apt-cache pkgnames linux-image-; ls /boot | sed s/^vmlinuz-/linux-image-/",
               "listing kernels"));
  std::erase_if(releases, [&](const std::string& release) {
    return flavour_of(release) != flavour_of(like);
  });
  return releases;
}

Words drivers_on(const Host& host) {
  Words drivers;
  const std::string output = host.run(
      "echo; apt-cache pkgnames nvidia-kernel-common- | grep -E -- '-[0-9]+$' | LC_ALL=C xargs -r "
      "apt-cache policy",
      "listing drivers");
  for (const auto& [name, policy] : parse_policies(output)) {
    for (const auto& [version, priority] : policy.priorities) {
      if (policy.allows(version)) drivers.push_back(version.substr(0, version.find('-')));
    }
  }
  return drivers;
}

}  // namespace krepro
