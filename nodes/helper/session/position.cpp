#include "nodes/helper/session/position.hpp"

#include <fmt/format.h>

#include "collectors/boot/cmdline_edit.hpp"
#include "nodes/helper/rules/lasting_arguments.hpp"
#include "nodes/helper/session/boot_files.hpp"
#include "nodes/helper/session/hold_record.hpp"
#include "nodes/helper/session/units.hpp"
#include "nodes/helper/session/workload.hpp"

namespace krepro {
namespace {

/// It outlasts sessions.
const fs::path kProvenFile = "/var/lib/krepro/booted-kernels";

}  // namespace

std::string boot_id(const Machine& machine) {
  return read_value(machine / "/proc/sys/kernel/random/boot_id");
}
std::string running_release(const Machine& machine) {
  return read_value(machine / "/proc/sys/kernel/osrelease");
}
std::string running_arguments(const Machine& machine) {
  return CmdlineEdit("-BOOT_IMAGE").apply(read_file(machine / "/proc/cmdline"));
}
std::string trial_token(const Machine& machine) { return machine.boot_argument("krepro.trial"); }
std::string loaded_driver(const Machine& machine) {
  return std::string(trim(read_if_there(machine / "/sys/module/nvidia/version")));
}

Words proven_combinations(const Machine& machine, const std::string& also) {
  const std::string listed = read_if_there(machine / kProvenFile) + '\n' + also;
  const auto lines = split(listed, "\n");
  const std::set<std::string> names(lines.begin(), lines.end());
  return {names.begin(), names.end()};
}

void note_as_proven(const Machine& machine, const std::string& combination) {
  machine.write(machine / kProvenFile,
                fmt::format("{}\n", fmt::join(proven_combinations(machine, combination), "\n")));
}

Home find_home(const Machine& machine) {
  Home home{running_release(machine), {}, read_packages(machine, true)};
  home.driver = packaged_driver(home.packages);
  if (home.driver.empty()) home.driver = loaded_driver(machine);
  return home;
}

Blocker held_by(const Session& session) {
  return {"run " + session.terms.run + " holds it",
          "Wait for that run, or end it with krepro restore"};
}

bool runs_as_cured(const Machine& machine, const CureRecord& cure) {
  const CmdlineEdit without_grubs_own("-vt.handoff");
  return running_release(machine) == cure.kept_release &&
         has_same_arguments(without_grubs_own.apply(running_arguments(machine)),
                            without_grubs_own.apply(cure.kept_arguments));
}

BootState position(const Machine& machine) {
  BootState at;
  at.boot_id = boot_id(machine);
  at.release = running_release(machine);
  at.driver = loaded_driver(machine);
  at.token = trial_token(machine);
  const HoldChange latest = latest_undo(machine);
  at.change_id = latest.id;
  at.change_state = latest.state;
  at.runs_as_cured = latest.cure && runs_as_cured(machine, *latest.cure);
  const std::optional<Session> session = Session::load(machine);
  at.proven = proven_combinations(machine, session ? session->home.release : at.release);
  if (!session) {
    at.trouble = trouble_at_home(machine);
    return at;
  }
  at.home_release = session->home.release;
  at.home_driver = session->home.driver;
  at.held = session->terms;
  at.attempt = session->attempt;
  const std::string stage = grub_variable(machine, kStageVariable);
  at.attempt.loaded = stage == "loaded";
  at.attempt.entered = at.attempt.loaded || stage == "entered";
  at.attempt.deadline_passed =
      !at.attempt.token.empty() && read_if_there(deadline_note(machine)) == at.attempt.token;
  for (const auto& [device, version] : read_nic_firmware(machine)) {
    const auto was = session->nic_firmware.find(device);
    if (was != session->nic_firmware.end() && was->second != version)
      at.firmware_change = fmt::format("{} went from {} to {}", device, was->second, version);
  }
  at.returning = session->returning;
  at.trouble = session->trouble;
  return at;
}

}  // namespace krepro
