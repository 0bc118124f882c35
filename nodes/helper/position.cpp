#include "nodes/helper/position.hpp"

#include <fmt/format.h>

#include "collectors/rdma/devices.hpp"
#include "nodes/helper/boot_files.hpp"
#include "nodes/helper/units.hpp"
#include "nodes/helper/workload.hpp"

namespace krepro {
namespace {

/// It outlasts sessions.
const fs::path kProvenFile = "/var/lib/krepro/booted-kernels";

}  // namespace

std::string boot_id() { return read_value("/proc/sys/kernel/random/boot_id"); }
std::string running_release() { return read_value("/proc/sys/kernel/osrelease"); }
std::string trial_token() { return boot_argument(Root(), "krepro.trial"); }
std::string loaded_driver() {
  return std::string(trim(read_if_there("/sys/module/nvidia/version")));
}

std::size_t count_rdma_addresses() {
  std::size_t count = 0;
  for (const RdmaDevice& device :
       collect_rdma_devices(Root()).value.value_or(std::vector<RdmaDevice>())) {
    for (const RdmaPort& port : device.ports) {
      for (const Gid& gid : port.gids)
        count += port.state == "ACTIVE" && contains(gid.address, "0000:ffff:") ? 1U : 0U;
    }
  }
  return count;
}

Words proven_combinations(const std::string& also) {
  const std::string listed = read_if_there(kProvenFile) + '\n' + also;
  const auto lines = split(listed, "\n");
  const std::set<std::string> names(lines.begin(), lines.end());
  return {names.begin(), names.end()};
}

void note_as_proven(const std::string& combination) {
  write_file(kProvenFile, fmt::format("{}\n", fmt::join(proven_combinations(combination), "\n")));
}

Home find_home() {
  Home home{running_release(), {}, read_packages(true)};
  home.driver = packaged_driver(home.packages);
  if (home.driver.empty()) home.driver = loaded_driver();
  return home;
}

Hazard held_by(const Session& session) {
  return {"run " + session.terms.run + " holds it",
          "Wait for that run, or end it with krepro restore"};
}

Position position() {
  Position at;
  at.boot_id = boot_id();
  at.release = running_release();
  at.driver = loaded_driver();
  at.token = trial_token();
  const std::optional<Session> session = Session::load();
  at.proven = proven_combinations(session ? session->home.release : at.release);
  if (!session) {
    at.trouble = workload_trouble();
    return at;
  }
  at.home_release = session->home.release;
  at.home_driver = session->home.driver;
  at.held = session->terms;
  at.attempt = session->attempt;
  const std::string stage = grub_variable(Root(), kStageVariable);
  at.attempt.loaded = stage == "loaded";
  at.attempt.entered = at.attempt.loaded || stage == "entered";
  at.attempt.deadline_passed =
      !at.attempt.token.empty() && read_if_there(deadline_note()) == at.attempt.token;
  at.returning = session->returning;
  at.trouble = session->trouble;
  return at;
}

}  // namespace krepro
