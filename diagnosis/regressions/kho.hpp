// Whether Kexec HandOver is on, from a node's live state and never from a version number.
#pragma once

#include "base/names.hpp"
#include "collectors/snapshot.hpp"

namespace krepro {

/// self_disabled: it was meant to be on, and could not reserve its scratch memory.
BOOST_DEFINE_ENUM_CLASS(KhoState, unknown, on, off, self_disabled)

struct Kho {
  KhoState state = KhoState::unknown;
  bool inferred = false;  ///< from the config and command line alone
  std::string evidence;
  /// How much of its scratch memory the kernel hands out as CMA, if that could be read. The fault
  /// needs some, and a kernel that lends none is clear of it with KHO on.
  std::optional<std::int64_t> lent_kib{};
};
BOOST_DESCRIBE_STRUCT(Kho, (), (state, inferred, evidence, lent_kib))

Kho diagnose_kho(const NodeState& node);

/// What a kernel with that config does with those arguments, if they tell.
std::optional<Kho> kho_by_settings(const std::optional<std::string>& config,
                                   const std::optional<std::string>& cmdline);

}  // namespace krepro
