#include "helper/operations.hpp"

#include <fmt/format.h>

#include <thread>

#include "base/error.hpp"
#include "collectors/identity.hpp"
#include "collectors/rdma_devices.hpp"
#include "helper/boot_files.hpp"
#include "helper/hazards.hpp"
#include "helper/transaction.hpp"
#include "helper/units.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

/// It outlasts sessions.
const fs::path kProvenFile = "/var/lib/krepro/booted-kernels";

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

Words proven_releases() {
  const std::string listed = read_if_there(kProvenFile) + ' ' + running_release();
  const auto words = split(listed);
  const std::set<std::string> releases(words.begin(), words.end());
  return {releases.begin(), releases.end()};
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
  at.proven = proven_releases();
  const std::optional<Session> session = Session::load();
  if (!session) return at;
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

Session begin(const Terms& terms) {
  if (std::optional<Session> session = Session::load()) {
    if (session->terms.run != terms.run)
      throw Error(held_by(*session).cause, held_by(*session).remedy);
    if (session->returning)
      throw Error("it is on its way home", "Wait for that, or run krepro restore");
    return *session;
  }
  const Hazards hazards = find_node_hazards(Root(), running_release());
  if (!hazards.empty()) throw Error(hazards.front().cause, hazards.front().remedy);
  Session session;
  session.terms = terms;
  session.home = find_home();
  session.driver = session.home.driver;
  session.home_addresses = count_rdma_addresses();
  session.resumed_in = boot_id();
  fs::remove_all(kSessionFolder);
  note_boot_files(session);
  session.save();
  install_units();
  pin_home(session);
  return session;
}

void end_session(Session& session) {
  roll_back(session, Extent::everything);
  restore_boot_files(session);
  // Before the session ends, so that a power cut repeats the command rather than loses it.
  if (!session.terms.after.empty()) {
    const Finished after =
        run_command({as_user(session.terms, {"sh", "-c", session.terms.after})}, 10min);
    if (!after.succeeded())
      std::fprintf(stderr, "the 'after' command gave %s\n", after.describe().c_str());
  }
  remove_units();
  fs::remove(Session::file("session.json"));
  fs::remove_all(kSessionFolder);
  sync();
}

/// True if it needs a reboot to finish.
bool return_home(Session& session, bool will_reboot) {
  const bool was_returning = std::exchange(session.returning, true);
  session.trouble.clear();
  session.save();
  try {
    pin_home(session);
    if (session.driver != session.home.driver) roll_back(session, Extent::driver);
    mend_home(session);
  } catch (const std::exception& error) {
    session.trouble = error.what();
    session.save();
    if (trial_token().empty()) throw;  // otherwise home's own kernel gets to try too
  }
  if (!trial_token().empty() || (will_reboot && !was_returning)) return true;
  // It came home while the other driver was installed. Twice is enough: it may never load.
  if (session.driver_was_switched && loaded_driver() != session.home.driver &&
      session.reboots_for_driver++ < 2) {
    session.save();
    return true;
  }
  try {
    end_session(session);
  } catch (const std::exception& error) {
    session.trouble = error.what();
    session.save();
    throw;
  }
  return false;
}

void reboot_now() { run_tool({"systemctl", "reboot", "--no-block", "--check-inhibitors=no"}); }

std::string interface_with(const std::string& address) {
  const std::string line =
      address.empty() ? "" : try_tool({"ip", "-brief", "address", "show", "to", address}).output;
  return line.substr(0, line.find_first_of(" @"));
}

/// Of a kernel that is not installed, from its packages unpacked.
Hazards inspect_packages(const Transaction& transaction, const Words& vital) {
  const ScratchFolder folder("/var/lib/krepro/unpacked");
  Words debs;
  for (const auto& [name, version] : transaction.changes.installed) {
    if (belongs_to_driver(name) || name.starts_with("linux-headers-")) continue;
    const auto given = std::ranges::find(transaction.install, name, &Offer::name);
    if (given != transaction.install.end() && !given->file.empty()) {
      debs.push_back(given->file);
    } else {
      run_tool(
          {"env", "-C", folder.path, "apt-get", "download", fmt::format("{}={}", name, version)});
    }
  }
  for (const fs::path& downloaded : list_directory(folder.path)) debs.push_back(downloaded);
  for (const std::string& deb : debs)
    run_tool({"dpkg-deb", "--extract", deb, folder.path / "tree"});
  return find_kernel_hazards(Root(), Root(folder.path / "tree"), transaction.prospect.release,
                             vital);
}

struct Operations {
  HelperReply operator()(const LookRequest& request) const {
    const std::optional<Session> session =
        request.settle && !trial_token().empty() ? Session::load() : std::nullopt;
    if (!session) return position();
    write_file(kProvenFile, fmt::format("{}\n", fmt::join(proven_releases(), "\n")));
    // sshd answers while the rest is still starting, and a port waits for its peer's boot too.
    const auto is_up = [&] {
      return count_rdma_addresses() >= session->home_addresses &&
             (session->driver.empty() || !loaded_driver().empty());
    };
    for (const Deadline deadline = after(2min); !is_up() && Clock::now() < deadline;)
      std::this_thread::sleep_for(200ms);
    return position();
  }

  HelperReply operator()(const SurveyRequest& request) const {
    Survey survey;
    if (const auto session = Session::load()) {
      survey.hazards = {held_by(*session)};
      return survey;
    }
    const Fd lock = lock_node();
    survey.hazards = find_node_hazards(Root(), running_release());
    if (!survey.hazards.empty()) return survey;
    const Home home = find_home();
    survey = {home.release,
              home.driver,
              proven_releases(),
              find_tool_hazards(home.release, home.driver),
              {},
              fs::exists("/dev/watchdog")};
    if (!survey.hazards.empty()) return survey;

    const Words vital = vital_modules(Root(), interface_with(request.address));
    std::set<std::pair<std::string, Words>> inspected;
    std::size_t new_kernels = 0;
    bool replaces_packages = false;
    for (const Wanted& wanted : request.wanted) {
      const Transaction transaction = plan_transaction(home, wanted);
      Prospect& prospect = survey.prospects.emplace_back(transaction.prospect);
      replaces_packages |=
          !transaction.changes.removed.empty() ||
          std::ranges::any_of(transaction.changes.installed,
                              [&](const auto& each) { return home.packages.contains(each.first); });
      if (!prospect.missing.empty() || !prospect.hazards.empty() ||
          !inspected.emplace(prospect.release, wanted.debs).second)
        continue;
      const bool is_new = std::ranges::any_of(transaction.changes.installed, [](const auto& each) {
        return each.first.starts_with("linux-image-");
      });
      new_kernels += is_new ? 1 : 0;
      prospect.hazards = is_new ? inspect_packages(transaction, vital)
                                : find_kernel_hazards(Root(), Root(), prospect.release, vital);
    }
    survey.hazards = find_space_hazards(Root(), home.release, new_kernels);
    if (replaces_packages && !find_program("dpkg-repack")) {
      survey.hazards.push_back({"saving the way back from a driver needs dpkg-repack",
                                "Run: sudo apt-get install dpkg-repack"});
    }
    return survey;
  }

  HelperReply operator()(const BeginRequest& request) const {
    const Fd lock = lock_node();
    begin(request.terms);
    return position();
  }

  HelperReply operator()(const ArmRequest& request) const {
    const Fd lock = lock_node();
    Session session = begin(request.terms);
    try {
      session.attempt = {request.token, install_candidate(session, request.wanted), boot_id()};
    } catch (const std::exception&) {
      if (session.driver == "?") roll_back(session, Extent::everything);
      throw;
    }
    session.save();
    arm_trial(session, request.cmdline);
    return position();
  }

  HelperReply operator()(const RebootRequest&) const {
    const Fd lock = lock_node();
    // With no session nothing pins home, and the default could be any kernel.
    const Position at = position();
    if (at.held || !at.token.empty()) reboot_now();
    return at;
  }

  HelperReply operator()(const ReturnRequest& request) const {
    const Fd lock = lock_node();
    if (std::optional<Session> session = Session::load()) {
      if (request.forget_resume) session->terms.resume.clear();
      return_home(*session, request.will_reboot);
    }
    return position();
  }
};

/// Once a boot, and only so often, so that a controller that takes its node down cannot loop.
void restart_controller(Session& session) {
  if (session.terms.resume.empty() || std::exchange(session.resumed_in, boot_id()) == boot_id())
    return;
  const bool may = session.resumes++ < session.terms.most_resumes;
  session.save();
  if (!may) return;
  // From a file, since systemd would expand any $ or % in a command's words.
  const fs::path script = "/run/krepro-resume";
  write_file(script, "exec " + shell_line(as_user(session.terms, session.terms.resume)) + '\n');
  run_tool({"systemd-run", "--unit=krepro-resume", "--collect", "--no-block",
            "--description=krepro: the run's controller", "sh", script});
}

}  // namespace

HelperReply answer(const HelperRequest& request) { return std::visit(Operations{}, request); }

void tend() {
  std::optional<Session> session = Session::load();
  if (!session) return;
  write_file(kLeaseFile, "");
  run_tool({"chown", session->terms.user, kLeaseFile});
  if (!session->terms.resume.empty()) {
    const Fd lock = lock_node();
    if ((session = Session::load())) restart_controller(*session);
  }
  if (!session || !trial_token().empty()) return;
  for (Lease lease(session->terms.deadline_s); !session->returning && !lease.has_run_out();
       std::this_thread::sleep_for(1s)) {
    if (!fs::exists(kSessionFolder)) return;
  }
  const Fd lock = lock_node();
  if ((session = Session::load()) && return_home(*session, false)) reboot_now();
}

}  // namespace krepro
