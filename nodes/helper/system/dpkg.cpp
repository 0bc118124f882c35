#include "nodes/helper/system/dpkg.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "collectors/packages/stanzas.hpp"

namespace krepro {

Packages read_packages(const Machine& machine, bool with_marks) {
  const std::string native = ':' + last_line(machine.run_tool({"dpkg", "--print-architecture"}));
  const std::string listed = machine.run_tool(
      {"dpkg-query", "--show",
       "--showformat=${binary:Package} ${db:Status-Want} ${db:Status-Status} =${Version} "
       "${Pre-Depends},${Depends}\n"});
  Packages packages;
  for (const std::string_view line : split_lines(listed)) {
    auto words = split(line);
    if (words.at(2) == "not-installed") continue;
    if (words[0].ends_with(native)) words[0].remove_suffix(native.size());  // as apt names it
    packages[std::string(words[0])] = {std::string(words.at(3).substr(1)), std::string(words[2]),
                                       words[1] == "hold", false,
                                       std::string(words[3].end(), line.end())};
  }
  const std::string automatic = with_marks ? machine.run_tool({"apt-mark", "showauto"}) : "";
  for (const std::string_view name : split(automatic)) {
    if (const auto found = packages.find(std::string(name)); found != packages.end())
      found->second.automatic = true;
  }
  return packages;
}

Offers parse_offers(std::string_view stanzas) {
  Offers offers;
  for_each_stanza(stanzas, [&](const Stanza& stanza) {
    if (stanza["Package"].empty()) return;
    offers.push_back({std::string(stanza["Package"]), std::string(stanza["Version"]),
                      std::string(stanza["Depends"])});
  });
  return offers;
}

Offers offers_from_files(const Machine& machine, const Words& debs, const Words& rights) {
  Offers offers;
  for (const std::string& deb : debs) {
    offers.push_back(parse_offers(machine.run_tool(rights + Words{"dpkg-deb", "--field", deb,
                                                                  "Package", "Version", "Depends"}))
                         .at(0));
    offers.back().file = deb;
  }
  return offers;
}

Changes parse_simulation(std::string_view output) {
  Changes changes;
  for (const std::string_view line : split_lines(output)) {
    const auto words = split(line);
    if (words.size() < 2) continue;
    // "Inst NAME [OLD] (NEW ORIGIN [ARCH])", where OLD may be missing
    if (words[0] == "Inst")
      changes.installed[std::string(words[1])] = split(line.substr(line.find('(') + 1)).at(0);
    if (words[0] == "Remv" || words[0] == "Purg") changes.removed.emplace_back(words[1]);
  }
  return changes;
}

bool dpkg_is_locked(const Root& root) {
  return std::ranges::any_of(
      std::array{"/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock"}, [&](const char* name) {
        const Fd file(open((root / name).c_str(), O_RDONLY | O_CLOEXEC));
        struct flock lock {};
        lock.l_type = F_WRLCK;
        return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
      });
}

}  // namespace krepro
