// A node's own record of what a run has done to it. It is written before each change, so that the
// node can be put back with no controller and no run folder. Member names are its format.
#pragma once

#include <set>

#include "nodes/helper/rules/candidates.hpp"
#include "nodes/helper/system/fabric.hpp"

namespace krepro {

struct Session {
  SessionConfig terms;
  Home home;
  std::string home_arguments;
  std::size_t home_addresses = 0;  ///< of its live RDMA ports
  UnsavedAddresses unsaved_addresses;
  std::map<std::string, std::string> nic_firmware;
  std::map<std::string, std::string> boot_links;  ///< such as /boot/vmlinuz

  bool has_copy = false;  ///< of home's image and initrd
  bool boots_from_copy = false;
  std::map<std::string, std::string> initrd_stamps;  ///< by release, as the run last left them
  std::set<std::string> remade_initrds;              ///< by someone else, and so not to be put back
  std::set<std::string> touched;                     ///< packages that may have changed
  std::optional<std::string> driver;  ///< that is wholly installed; none during a transaction
  bool driver_was_switched = false;
  std::map<std::string, Words> debs;  ///< that each release was last installed from

  Attempt attempt;
  std::string resumed_in;  ///< a boot id
  std::size_t resumes = 0;
  bool returning = false;
  int reboots_for_driver = 0;
  std::string trouble;

  // Of a cure, or of undoing one.
  std::string edit, edited_arguments;  ///< that the trial boots with
  Words mitigations;                   ///< packages that were asked for
  std::string keeps, undoes;  ///< the change's id, from the moment that `home` is the new one
  /// Set if that home takes a reboot: empty at first, then the id of the boot that pinned it.
  std::optional<std::string> leaves_boot;

  static fs::path file(const Root& root, const std::string& name) {
    return root / kSessionFolder / name;
  }
  static std::optional<Session> load(const Root& root);
  void save(const Machine& machine) const;
};
BOOST_DESCRIBE_STRUCT(Session, (),
                      (terms, home, home_arguments, home_addresses, boot_links, has_copy,
                       boots_from_copy, initrd_stamps, remade_initrds, touched, driver,
                       driver_was_switched, debs, attempt, resumed_in, resumes, returning,
                       reboots_for_driver, trouble, unsaved_addresses, nic_firmware, edit,
                       edited_arguments, mitigations, keeps, undoes, leaves_boot))

/// Waits until no other helper is changing the node.
Fd lock_node(const Machine& machine);

}  // namespace krepro
