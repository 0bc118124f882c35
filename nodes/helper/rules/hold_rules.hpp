// Which packages to hold, which holds to lift, and whether the upgrade that follows is the one
// that was verified. It is pure.
#pragma once

#include "nodes/helper/rules/candidates.hpp"

namespace krepro {

/// All that could pull in another kernel or driver, and the running kernel's own packages.
Words packages_to_hold(const Home& home);

/// Of the holds that there are, those that keep `release` or its driver out.
Words holds_to_lift(const Home& home, const std::string& release);

/// The running kernel's packages that autoremove could take once it no longer runs.
Words fallback_to_keep(const Home& home);

/// `changes` is apt's full upgrade with those holds lifted.
void judge_upgrade(const Home& home, const Verified& verified, const Changes& changes,
                   HoldPlan& plan);

/// What GRUB_DEFAULT calls that kernel's entry. Empty if it has none.
std::string menu_path(std::string_view grub_cfg, const std::string& release);

/// dpkg's status file, with those packages no longer held.
std::string without_holds(std::string_view status, const Words& names);

/// GRUB's settings, with each line that does nothing but choose the default entry commented out.
std::string comment_out_pin(std::string_view settings);
std::string restore_pin(std::string_view settings);

}  // namespace krepro
