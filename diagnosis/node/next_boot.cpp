#include "diagnosis/node/next_boot.hpp"

#include <fmt/format.h>

#include "base/debian_version.hpp"
#include "collectors/boot/cmdline.hpp"
#include "diagnosis/findings/catalogue.hpp"
#include "diagnosis/node/boot_rules.hpp"
#include "diagnosis/node/grub_choice.hpp"
#include "diagnosis/node/version_rules.hpp"

namespace krepro {
namespace {

class BootPredictor {
 public:
  BootPredictor(const BootSetup& boot, const NodeState& now, Findings& findings)
      : boot_(boot), now_(now), findings_(findings), menu_(menu_from(boot.settings)) {}

  NextBoot predict() {
    examine_settings();
    const std::string once = boot_.grub_variable("next_entry");
    NextBoot next;
    if (!once.empty()) next = follow(once, "Run sudo grub-reboot with the right name");
    next.is_once = !once.empty();
    // After a boot that happens once, the one after it matters as much.
    const NextBoot lasting = follow(menu_.default_entry, remedy_for_default());
    weigh_conditions(lasting);
    return once.empty() ? lasting : next;
  }

 private:
  GrubMenu menu_from(const GrubSettings& settings) const {
    return boot_.menu ? *boot_.menu
                      : generate_menu(boot_, settings, now_.identity.os.value.value_or(""));
  }

  void doubt(const std::string& why) {
    findings_.push_back(
        make_finding(FindingId::undetermined, "the next boot: " + why,
                     "Run krepro check as root on the node, so that it can read grub.cfg"));
  }

  void ignored(const std::string& evidence, const std::string& remedy) {
    findings_.push_back(make_finding(FindingId::boot_setting_ignored, evidence, remedy));
  }

  void examine_settings() {
    for (const Slip& slip : boot_.settings.slips) {
      ignored(slip.file + ": " + slip.what,
              slip.remedy + " in " + slip.file + ", and run sudo update-grub");
      if (slip.stops_update && !boot_.menu) doubt("update-grub may fail on " + slip.file);
    }
    if (boot_.changed_since_update.empty()) return;
    ignored(boot_.changed_since_update + " has changed since update-grub last ran",
            "Run: sudo update-grub");
    if (!boot_.menu) doubt("grub.cfg was made from older settings");
  }

  std::string remedy_for_default() const {
    if (boot_.settings.value_of("GRUB_DEFAULT") == "saved")
      return "Correct saved_entry in /boot/grub/grubenv, with sudo grub-set-default";
    return "Correct GRUB_DEFAULT in " + boot_.settings.file_of("GRUB_DEFAULT") +
           ", and run sudo update-grub";
  }

  NextBoot follow(const std::string& name, const std::string& remedy) {
    if (name.find(kUnknownOutput) != std::string::npos) {
      doubt(boot_.settings.file_of("GRUB_DEFAULT") + " takes GRUB_DEFAULT from a command");
      return {};
    }
    const auto [entry, is_found, is_guess] = choose_entry(menu_, name);
    if (!is_found)
      ignored(fmt::format("no entry is called '{}', so GRUB takes its first", name), remedy);
    if (is_guess) doubt(fmt::format("the menu may have no entry called '{}'", name));
    add(find_boot_hazards(entry, boot_, now_));
    if (entry.release.empty()) {
      findings_.push_back(make_finding(FindingId::undetermined,
                                       "the next boot: GRUB's default is no installed kernel"));
      return {};
    }
    add(find_missing_arguments(entry, boot_, now_));
    add(find_known_bad_boot(entry, now_));
    const Exposures exposures = predict_exposures(entry);
    for (const Regression& each : known_regressions()) {
      if (each.next_boot_fault) examine(each, entry.release, exposures.at(each.id));
    }
    return {entry.release, printable(entry.arguments), !boot_.menu, false, exposures};
  }

  void add(const Findings& more) { findings_.insert(findings_.end(), more.begin(), more.end()); }

  bool keeps_mitigation(const Regression& regression, std::string_view arguments) const {
    const std::optional<std::string>& cmdline = now_.identity.cmdline.value;
    return cmdline && sets_alike(regression.mitigation, *cmdline, arguments);
  }

  Exposures predict_exposures(const MenuEntry& entry) const {
    const auto kernel = std::ranges::find(boot_.kernels, entry.release, &InstalledKernel::release);
    std::optional<std::string> config =
        kernel != boot_.kernels.end() ? kernel->config.value : std::nullopt;
    const bool runs_now = now_.identity.release.value == entry.release;
    if (!config && runs_now) config = now_.kernel_config.value;
    Exposures exposures;
    for (const Regression& each : known_regressions())
      exposures[each.id] = each.predict({entry.release, entry.arguments, config, now_});
    return exposures;
  }

  void examine(const Regression& regression, const std::string& release, const Exposure& coming) {
    if (coming.state == FeatureState::unknown)
      findings_.push_back(make_finding(FindingId::undetermined,
                                       regression.label + " after a restart: " + coming.evidence));
    const bool is_mended =
        now_.identity.release.value == release && regression.is_mended(regression.observe(now_));
    if (coming.state != FeatureState::on || is_mended) return;
    findings_.push_back(make_finding(
        regression.next_boot_fault.value(),
        fmt::format("{}{}: {}", release, boot_.menu ? "" : ", inferred", coming.evidence),
        remedy_for(regression)));
  }

  std::string remedy_for(const Regression& regression) const {
    if (const auto remedy = remedy_for_override(boot_.settings, regression.mitigation))
      return *remedy;
    const KernelArgument wanted = parse_argument(regression.mitigation);
    for (const Assignment& each : boot_.settings.history) {
      if (has_argument(each.after, regression.force_on) &&
          has_argument(boot_.settings.value_of(each.name), regression.force_on))
        return fmt::format("Change {}= to {} in {}, and run sudo update-grub", wanted.name,
                           wanted.value.value_or(""), each.file);
    }
    return kind_of(regression.next_boot_fault.value()).remedy;
  }

  /// An argument that is in force now shows that its condition holds.
  void weigh_conditions(const NextBoot& next) {
    if (boot_.menu || next.release.empty()) return;
    const GrubMenu other_menu = menu_from(boot_.settings_otherwise);
    const MenuEntry other = choose_entry(other_menu, other_menu.default_entry).entry;
    const Exposures otherwise = predict_exposures(other);
    const auto depends_on_it = [&](const Regression& each) {
      return otherwise.at(each.id).state != next.exposures.at(each.id).state &&
             !keeps_mitigation(each, next.arguments);
    };
    if (other.release != next.release || std::ranges::any_of(known_regressions(), depends_on_it))
      doubt("it depends on a condition in GRUB's settings");
  }

  const BootSetup& boot_;
  const NodeState& now_;
  Findings& findings_;
  GrubMenu menu_;
};

}  // namespace

NextBoot predict_next_boot(const BootSetup& boot, const NodeState& now, Findings& findings) {
  if (!boot.is_held_by_a_run && (boot.menu || !boot.settings.files.empty()))
    return BootPredictor(boot, now, findings).predict();
  findings.push_back(
      make_finding(FindingId::undetermined, boot.is_held_by_a_run
                                                ? "the next boot: a krepro run holds this node"
                                                : "the next boot: there are no GRUB settings"));
  return {};
}

}  // namespace krepro
