#include "collectors/packages/apt_state.hpp"

#include "collectors/packages/stanzas.hpp"

namespace krepro {

AptState collect_apt_state(const Root& root) {
  AptState state;
  for (const fs::path& file : root.matching("/etc/apt/preferences{,.d/*}")) {
    if (file.has_extension() && file.extension() != ".pref") continue;  // as apt does
    for_each_stanza(read_if_there(root / file), [&](const Stanza& pin) {
      const auto packages = split(pin["Package"]);
      const std::string_view priority = pin["Pin-Priority"];
      if (packages.empty()) return;
      state.pins.push_back({file,
                            {packages.begin(), packages.end()},
                            std::string(pin["Pin"]),
                            priority == "never" ? -1 : parse_integer(priority).value_or(0)});
    });
  }
  for_each_stanza(read_if_there(root / "/var/lib/dpkg/status"), [&](const Stanza& package) {
    const DpkgStatus status(package);
    const std::string name(package["Package"]);
    if (status.flag == "reinstreq") state.unfinished[name] = "due to be reinstalled";
    if (!status.state.empty() && status.state != "installed" && status.state != "not-installed" &&
        status.state != "config-files")
      state.unfinished[name] = status.state;
  });
  return state;
}

}  // namespace krepro
