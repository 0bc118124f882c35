#include "nodes/helper/session/install_plan.hpp"

#include <fmt/format.h>

#include "nodes/helper/session/boot_files.hpp"
#include "nodes/helper/system/apt.hpp"

namespace krepro {
namespace {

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

/// Has apt work out all that `transaction` would change, and judges that.
void simulate(const Machine& machine, const Home& home, const Words& rights,
              Transaction& transaction) {
  InstallPlan& install_plan = transaction.install_plan;
  const Finished simulated =
      machine.try_tool(rights + apt_install(transaction, home) + Words{"--simulate"});
  if (!simulated.succeeded()) {
    install_plan.blockers = {
        {fmt::format("apt cannot install {} ({})", install_plan.release, simulated.describe()),
         "See why with: " + shell_line(apt_install(transaction, home) + Words{"--simulate"})}};
    return;
  }
  transaction.changes = parse_simulation(simulated.output);
  install_plan.blockers = judge_changes(home, install_plan.release,
                                        transaction.driver != home.driver, transaction.changes);
  install_plan.changes.clear();
  for (const auto& [name, version] : transaction.changes.installed)
    install_plan.changes.push_back(fmt::format("+{}={}", name, version));
  for (const std::string& name : transaction.changes.removed)
    install_plan.changes.push_back('-' + name);
}

Transaction plan_kernel_and_driver(const Machine& machine, const Home& home,
                                   const BootRequest& wanted, const Words& rights) {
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
    if (home.has(image)) {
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
  simulate(machine, home, wanted.debs.empty() ? Words() : rights, transaction);
  return transaction;
}

/// Undoing a cure takes packages out, and so could not put back one that it had replaced.
void refuse_replacements(const Home& home, Transaction& transaction) {
  for (const auto& [name, version] : transaction.changes.installed) {
    if (home.has(name))
      transaction.install_plan.blockers.push_back(
          {fmt::format("apt would also change {}, which hold --undo could not take back", name),
           fmt::format("First run: sudo apt-get install {}={}", name, version)});
  }
}

}  // namespace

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

std::string driver_of(const BootRequest& wanted, const Home& home) {
  return wanted.driver.empty() ? home.driver : wanted.driver;
}

std::string release_of(const BootRequest& wanted, const Home& home, const Offers& given) {
  if (!given.empty()) return release_among(given);
  return wanted.release.empty() ? home.release : wanted.release;
}

std::string module_version(const Machine& machine, const std::string& release) {
  if (!machine.system().has_program("modinfo")) return {};
  return last_line(machine.try_tool({"modinfo", "-k", release, "-F", "version", "nvidia"}).output);
}

Transaction plan_transaction(const Machine& machine, const Home& home, const BootRequest& wanted,
                             const Words& rights) {
  Transaction plain = plan_kernel_and_driver(machine, home, wanted, rights);
  if (!wanted.is_cure) return plain;
  refuse_replacements(home, plain);
  Words absent = wanted.mitigations;
  std::erase_if(absent, [&](const std::string& name) { return home.has(name); });
  if (absent.empty() || !plain.install_plan.blockers.empty() || !plain.install_plan.missing.empty())
    return plain;
  Transaction mitigated = plain;
  for (const Offer& offer : offers_from_apt(machine, absent)) {
    if (std::erase(absent, offer.name) > 0) mitigated.install.push_back(offer);
  }
  if (mitigated.install.size() == plain.install.size()) return plain;
  simulate(machine, home, wanted.debs.empty() ? Words() : rights, mitigated);
  refuse_replacements(home, mitigated);
  // krepro's own drop-in does as well.
  return mitigated.install_plan.blockers.empty() ? mitigated : plain;
}

}  // namespace krepro
