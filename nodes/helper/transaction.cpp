#include "nodes/helper/transaction.hpp"

#include <fmt/format.h>

#include <thread>

#include "base/error.hpp"
#include "nodes/helper/boot_files.hpp"
#include "nodes/helper/position.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

/// Puts an update-grub that does nothing ahead of the real one. That rewrites grub.cfg in place,
/// where a power cut would leave no menu at all, and our entries do not need it.
std::string path_for_scripts(const Machine& machine) {
  const fs::path shim = Session::file(machine, "shims/update-grub");
  machine.write(shim, "#!/bin/sh\n");
  fs::permissions(shim, fs::perms::owner_all);
  return shim.parent_path().string() +
         ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
}

Words apt_install(const Transaction& transaction, const Home& home) {
  Words words = {"apt-get",
                 "install",
                 "--yes",
                 "--no-install-recommends",
                 "--allow-downgrades",
                 "-o",
                 "DPkg::Lock::Timeout=600",
                 "-o",
                 "DPkg::Options::=--force-confold",
                 "-o",
                 "APT::Get::AutomaticRemove=false"};
  if (transaction.driver != home.driver) words.emplace_back("--allow-change-held-packages");
  for (const Offer& offer : transaction.install) words.push_back(offer.argument());
  for (const std::string& name : transaction.removals) words.push_back(name + '-');
  return words;
}

Blocker no_such_kernel(const Machine& machine, const std::string& release) {
  Words releases;
  const std::string names = machine.try_tool({"apt-cache", "pkgnames", "linux-image-"}).output;
  for (const std::string_view name : split(names))
    releases.emplace_back(name.substr(std::string_view("linux-image-").size()));
  const auto near = nearest(release, releases);
  return {fmt::format("there is no {}, and apt has no linux-image-{}", image_of(release).string(),
                      release),
          near && *near != release ? fmt::format("The nearest name is '{}'", *near)
                                   : "Run apt-get update, or name its .deb"};
}

fs::path saved_copy(const Machine& machine, const std::string& name) {
  return Session::file(machine, "way-back") / name / "package.deb";
}

/// By repacking, since a superseded version may be gone from the archive by the time it is needed.
void save_way_back(const Machine& machine, Session& session, const Changes& changes) {
  Words names = changes.removed;
  for (const auto& [name, version] : changes.installed) names.push_back(name);
  for (const std::string& name : names) {
    const auto found = session.home.packages.find(name);
    if (found == session.home.packages.end() || !found->second.is_installed() ||
        fs::exists(saved_copy(machine, name)))
      continue;
    const ScratchFolder folder(Session::file(machine, "repack"));
    machine.run_tool({"env", "-C", folder.path, "dpkg-repack", "--tag=none", name});
    machine.copy(list_directory(folder.path).at(0), saved_copy(machine, name));
  }
  session.touched.insert(names.begin(), names.end());
}

/// Changing a package clears its hold.
void restore_marks(const Machine& machine, const Session& session, bool holds_only) {
  const Packages now = read_packages(machine, !holds_only);
  std::map<std::string, Words> by_mark;
  for (const std::string& name : session.touched) {
    if (!now.contains(name) || !now.at(name).is_installed() ||
        !session.home.packages.contains(name))
      continue;
    const Package& was = session.home.packages.at(name);
    if (was.held && !now.at(name).held) by_mark["hold"].push_back(name);
    if (!holds_only && was.automatic != now.at(name).automatic)
      by_mark[was.automatic ? "auto" : "manual"].push_back(name);
  }
  for (const auto& [mark, names] : by_mark) machine.run_tool(Words{"apt-mark", mark} + names);
}

/// dpkg's action for each package that is not as it was found, in the order to take them.
std::vector<std::pair<std::string, Words>> steps_back(const Machine& machine,
                                                      const Session& session, Extent extent) {
  const Packages now = read_packages(machine);
  const std::string running = running_release(machine);
  std::vector<std::pair<std::string, Words>> steps = {
      {"--purge", {}}, {"--remove", {}}, {"--install", {}}};
  for (const std::string& name : session.touched) {
    if (!belongs_to_driver(name) &&
        (extent == Extent::driver || (contains(name, running) && running != session.home.release)))
      continue;
    const auto was = session.home.packages.find(name);
    const auto is = now.find(name);
    if (was == session.home.packages.end()) {
      if (is != now.end()) steps[0].second.push_back(name);
    } else if (!was->second.is_installed()) {
      if (is != now.end() && is->second.state != was->second.state) steps[1].second.push_back(name);
    } else if (is == now.end() || !is->second.is_installed() ||
               is->second.version != was->second.version) {
      steps[2].second.push_back(saved_copy(machine, name));
    }
  }
  std::erase_if(steps, [](const auto& step) { return step.second.empty(); });
  return steps;
}

std::string driver_of(const BootRequest& wanted, const Home& home) {
  return wanted.driver.empty() ? home.driver : wanted.driver;
}

std::string release_of(const BootRequest& wanted, const Home& home, const Offers& given) {
  if (!given.empty()) return release_among(given);
  return wanted.release.empty() ? home.release : wanted.release;
}

bool is_ready(const Machine& machine, const Session& session, const std::string& release,
              const std::string& driver, const Words& debs) {
  const auto from = session.debs.find(release);
  return session.driver == driver &&
         (from != session.debs.end() ? from->second : Words{}) == debs &&
         fs::exists(machine / image_of(release)) && fs::exists(machine / initrd_of(release)) &&
         (driver.empty() || module_version(machine, release) == driver);
}

}  // namespace

std::string module_version(const Machine& machine, const std::string& release) {
  if (!machine.system().has_program("modinfo")) return {};
  return last_line(machine.try_tool({"modinfo", "-k", release, "-F", "version", "nvidia"}).output);
}

Transaction plan_transaction(const Machine& machine, const Home& home, const BootRequest& wanted,
                             const Words& rights) {
  Offers offers = offers_from_files(machine, wanted.debs, rights);
  Transaction transaction{{release_of(wanted, home, offers)}, driver_of(wanted, home)};
  InstallPlan& install_plan = transaction.install_plan;
  const bool switches_driver = transaction.driver != home.driver;
  const bool has_image = fs::exists(machine / image_of(install_plan.release));
  if (!offers.empty() && install_plan.release == home.release) {
    install_plan.blockers = {
        {"the .deb would overwrite the files of the running kernel, " + home.release,
         "Build the candidate with another release"}};
  } else if (switches_driver && packaged_driver(home.packages).empty()) {
    install_plan.blockers = {{"the NVIDIA driver did not come from apt", "Leave 'driver' out"}};
  }
  if (!install_plan.blockers.empty()) return transaction;
  if (offers.empty() && has_image && !switches_driver &&
      (home.driver.empty() || module_version(machine, install_plan.release) == home.driver))
    return transaction;

  std::ranges::copy(
      offers_from_apt(machine, names_to_look_up(home, install_plan.release, transaction.driver)),
      std::back_inserter(offers));
  const std::string image = "linux-image-" + install_plan.release;
  if (wanted.debs.empty() && !has_image) {
    if (home.packages.contains(image) && home.packages.at(image).is_installed()) {
      install_plan.blockers = {{image_of(install_plan.release).string() + " is missing",
                                "Run: sudo apt-get install --reinstall " + image}};
    } else if (std::ranges::count(offers, image, &Offer::name) == 0) {
      install_plan.blockers = {no_such_kernel(machine, install_plan.release)};
    }
    if (!install_plan.blockers.empty()) return transaction;
  }
  Recipe recipe =
      choose_packages(home, install_plan.release, transaction.driver, offers, has_image);
  install_plan.missing = recipe.missing;
  install_plan.home_loses_gpu = recipe.home_loses_gpu;
  transaction.install = std::move(recipe.install);
  if (transaction.install.empty()) return transaction;

  transaction.removals = std::move(recipe.remove);
  const Finished simulated = machine.try_tool((wanted.debs.empty() ? Words() : rights) +
                                              apt_install(transaction, home) + Words{"--simulate"});
  if (!simulated.succeeded()) {
    install_plan.blockers = {
        {fmt::format("apt cannot install {} ({})", install_plan.release, simulated.describe()),
         "See why with: " + shell_line(apt_install(transaction, home) + Words{"--simulate"})}};
    return transaction;
  }
  transaction.changes = parse_simulation(simulated.output);
  install_plan.blockers =
      judge_changes(home, install_plan.release, switches_driver, transaction.changes);
  for (const auto& [name, version] : transaction.changes.installed)
    install_plan.changes.push_back(fmt::format("+{}={}", name, version));
  for (const std::string& name : transaction.changes.removed)
    install_plan.changes.push_back('-' + name);
  return transaction;
}

BootRequest copy_and_check_debs(const Machine& machine, BootRequest wanted,
                                const fs::path& folder) {
  if (wanted.sha256s.size() != wanted.debs.size())
    throw Error("this run's plan has no hash of its kernel's packages", "Start a new run");
  for (std::size_t i = 0; i < wanted.debs.size(); ++i) {
    const std::string& planned = wanted.sha256s[i];
    const fs::path copy = folder / "package.part";
    machine.run_tool({"install", "-D", "--mode=644", "--", wanted.debs[i], copy});
    if (split(machine.run_tool({"sh", "-c", R"(sha256sum <"$0")", copy})).at(0) != planned)
      throw Error(wanted.debs[i] + " is not the file that the plan listed", "Start a new run");
    fs::rename(copy, wanted.debs[i] = folder / (planned + ".deb"));
  }
  return wanted;
}

std::string install_candidate(const Machine& machine, Session& session, const BootRequest& asked) {
  const BootRequest wanted = copy_and_check_debs(machine, asked, machine / kCheckedDebs);
  const Home& home = session.home;
  const std::string driver = driver_of(wanted, home);
  std::string release = release_of(wanted, home, offers_from_files(machine, wanted.debs));
  if (is_ready(machine, session, release, driver, wanted.debs)) return release;
  // Each switch starts from home's driver, as the survey simulated it.
  if (session.driver != driver && session.driver != home.driver)
    roll_back(machine, session, Extent::driver);

  const Transaction transaction = plan_transaction(machine, home, wanted);
  const InstallPlan& install_plan = transaction.install_plan;
  if (!install_plan.missing.empty()) throw std::runtime_error(install_plan.missing);
  if (!install_plan.blockers.empty())
    throw Error(install_plan.blockers.front().cause, install_plan.blockers.front().remedy);
  if (!install_plan.changes.empty()) {
    note_remade_initrds(machine, session);
    copy_home(machine, session);
    save_way_back(machine, session, transaction.changes);
    session.driver.reset();
    session.driver_was_switched |= driver != home.driver;
    session.save(machine);
    machine.run_tool(apt_install(transaction, home) +
                     Words{"-o", "DPkg::Path=" + path_for_scripts(machine)});
    restore_marks(machine, session, true);
    machine.sync();
    session.initrd_stamps = stamp_initrds(machine);
  }
  session.driver = driver;
  session.debs[release] = wanted.debs;
  session.save(machine);
  if (is_ready(machine, session, release, driver, wanted.debs)) return release;
  throw Error(
      fmt::format("{} lacks its image, its initrd or a module for driver {}", release, driver),
      "Install it by hand, and see what apt says");
}

void roll_back(const Machine& machine, Session& session, Extent extent) {
  if (session.touched.empty()) return;
  for (const Deadline deadline = machine.system().now() + 10min;
       dpkg_is_locked(machine) && machine.system().now() < deadline;)
    machine.system().pause(1s);
  note_remade_initrds(machine, session);
  session.driver.reset();
  session.save(machine);
  const Words dpkg = {"env", "PATH=" + path_for_scripts(machine), "dpkg",
                      "--force-depends,remove-reinstreq,hold,confold,confmiss"};
  // A package's script may fail until a later step has mended what it needs, so go round twice.
  std::string complaint;
  for (int round = 0; round < 2; ++round) {
    for (const auto& [action, names] : steps_back(machine, session, extent)) {
      // Or apt would remember as automatic what dpkg has taken away.
      if (action != "--install") machine.try_tool(Words{"apt-mark", "manual"} + names);
      const Finished step = machine.try_tool(dpkg + Words{action} + names);
      if (!step.succeeded()) complaint = step.describe();
    }
    machine.try_tool(dpkg + Words{"--configure", "--pending"});
    if (complaint.empty()) break;
  }
  if (!steps_back(machine, session, extent).empty()) {
    throw Error("dpkg could not put the packages back (" + complaint + ')',
                "Mend that, then run krepro restore");
  }
  restore_marks(machine, session, false);
  machine.sync();
  session.initrd_stamps = stamp_initrds(machine);
  session.driver = session.home.driver;
  session.save(machine);
}

}  // namespace krepro
