// Which packages make a kernel and a driver, by analogy with those that the node has. It is pure.
//
// Ubuntu builds each kernel's NVIDIA module for exactly one driver at a time, so most pairs of a
// kernel and a driver do not exist. Metapackages are never installed: they follow the newest
// kernel, or pull in DKMS and another flavour's kernel.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/dpkg.hpp"

namespace krepro {

/// The node as it was found.
struct Home {
  std::string release{};
  std::string driver{};  ///< empty if it has none
  Packages packages{};

  bool has(const std::string& package) const {
    return packages.contains(package) && packages.at(package).is_installed();
  }
};
BOOST_DESCRIBE_STRUCT(Home, (), (release, driver, packages))

/// "580.173.02", from the packages; empty if the driver did not come from any.
std::string packaged_driver(const Packages& packages);

/// Empty unless the package is the image of one kernel.
std::string release_of_image(const std::string& package);

/// That of the kernel among `offers`. Throws Error unless there is exactly one.
std::string release_among(const Offers& offers);

struct Recipe {
  Offers install{};
  Words remove{};
  std::string missing{};  ///< why there is no such recipe
  bool home_loses_gpu = false;
};

/// The packages that choose_packages will look for.
Words names_to_look_up(const Home& home, const std::string& release, const std::string& driver);

/// `offers` has the user's files first. `has_image` if the kernel is there already.
Recipe choose_packages(const Home& home, const std::string& release, const std::string& driver,
                       const Offers& offers, bool has_image);

/// What is unsafe in apt's answer to a recipe.
Blockers judge_changes(const Home& home, const std::string& release, bool switches_driver,
                       const Changes& changes);

/// False for a kernel's own image, modules and headers.
bool belongs_to_driver(const std::string& package);

}  // namespace krepro
