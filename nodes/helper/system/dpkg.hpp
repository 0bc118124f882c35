// What dpkg has, and what could be installed.
#pragma once

#include <map>

#include "nodes/helper/system/machine.hpp"

namespace krepro {

struct Package {
  std::string version{};
  std::string state = "installed";  ///< or config-files, half-installed and the like
  bool held = false;
  bool automatic = false;
  std::string depends{};  ///< not stored

  bool is_installed() const { return state == "installed"; }
};
BOOST_DESCRIBE_STRUCT(Package, (), (version, state, held, automatic))

using Packages = std::map<std::string, Package>;

/// Whether each is automatic costs a start of apt, and is found only `with_marks`.
Packages read_packages(const Machine& machine, bool with_marks = false);

/// One version of a package that could be installed.
struct Offer {
  std::string name{}, version{}, depends{};
  std::string file{};  ///< if it is a .deb that the user gave

  /// As apt-get takes it.
  std::string argument() const { return file.empty() ? name + '=' + version : file; }
};
using Offers = std::vector<Offer>;

/// From the stanzas of apt-cache show, or of a control file.
Offers parse_offers(std::string_view stanzas);

/// `rights` goes before each command that reads one.
Offers offers_from_files(const Machine& machine, const Words& debs, const Words& rights = {});

/// What apt would do.
struct Changes {
  std::map<std::string, std::string> installed;  ///< with their new versions
  Words removed;
};

Changes parse_simulation(std::string_view output);

/// True while something else is installing.
bool dpkg_is_locked(const Root& root);

}  // namespace krepro
