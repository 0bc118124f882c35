// Makes the changes that are meant to last, and keeps the node's record of how to undo each.
#pragma once

#include "nodes/helper/protocol/protocol.hpp"
#include "nodes/helper/system/machine.hpp"

namespace krepro {

/// It outlasts the helper, as the holds do.
constexpr const char* kHoldsUndoFile = "/var/lib/krepro/holds-undo.json";
/// After the vendor's drop-ins, and after the zz- that guides tell users to write.
constexpr const char* kPinFile = "/etc/default/grub.d/zzz-krepro.cfg";
/// Apart from the pin, since lifting the holds must not take a mitigation away.
constexpr const char* kArgumentsFile = "/etc/default/grub.d/zzz-krepro-arguments.cfg";
/// Before zz-update-grub.
constexpr const char* kUnpinHook = "/etc/kernel/postinst.d/krepro-unpin";

/// The text of kPinFile that makes that kernel the default. Throws Error if it cannot boot.
std::string pin_to(const Root& root, std::string_view grub_cfg, const std::string& release);

/// What takes back each change, oldest first.
std::vector<HoldChange> read_undo(const Root& root);

/// With no id if there is none.
HoldChange latest_undo(const Root& root);

/// Nothing if every node is known to have the latest change.
std::optional<Blocker> find_unsettled_change(const Root& root);

/// It leaves the change `unfinished`. If it fails half way, it is taken back before this throws.
void make_undoable(const Machine& machine, const HoldChange& change);

/// Does nothing unless `id` is that of the latest change.
void set_change_state(const Machine& machine, const std::string& id, ChangeState state);

/// Takes back the latest change if it is `unfinished`.
void undo_unfinished(const Machine& machine);

}  // namespace krepro
