#include "diagnosis/node/boot_rules.hpp"

#include <fmt/format.h>

#include "collectors/boot/cmdline.hpp"
#include "diagnosis/findings/catalogue.hpp"
#include "diagnosis/node/grub_choice.hpp"

namespace krepro {
namespace {

struct BootSubject {
  const MenuEntry& entry;
  const BootSetup& boot;
  const NodeState& now;

  const InstalledKernel* installed(const std::optional<std::string>& release) const {
    const auto found =
        std::ranges::find(boot.kernels, release.value_or(""), &InstalledKernel::release);
    return found != boot.kernels.end() ? &*found : nullptr;
  }
  const InstalledKernel* next() const { return installed(entry.release); }
  const InstalledKernel* running() const { return installed(now.identity.release.value); }

  bool has_package(const std::string& name) const {
    return now.setup.packages.value && now.setup.packages.value->contains(name);
  }

  Finding hazard(const std::string& what, const std::string& remedy) const {
    return make_finding(FindingId::next_boot_unsound,
                        (entry.release.empty() ? "GRUB's default" : entry.release) + ' ' + what,
                        "Do not restart. " + remedy);
  }
};

using Hazard = std::optional<Finding>;

Hazard waits_for_a_keyboard(const BootSubject& subject) {
  const std::string remedy = subject.boot.grub_variable("next_entry").empty()
                                 ? "Correct GRUB_DEFAULT in " +
                                       subject.boot.settings.file_of("GRUB_DEFAULT") +
                                       ", and run sudo update-grub"
                                 : "Check next_entry in /boot/grub/grubenv, and GRUB_DEFAULT in " +
                                       subject.boot.settings.file_of("GRUB_DEFAULT");
  if (subject.entry.id == kFirmwareEntry)
    return subject.hazard("is the firmware's set-up screen", remedy);
  for (const char* word : {"recovery", "single", "emergency", "rescue",
                           "systemd.unit=rescue.target", "systemd.unit=emergency.target"}) {
    if (has_argument(subject.entry.arguments, word))
      return subject.hazard(fmt::format("would boot with '{}', and start no network", word),
                            remedy);
  }
  return std::nullopt;
}

Hazard is_half_installed(const BootSubject& subject) {
  for (const auto& [name, state] : subject.boot.apt.unfinished) {
    if ((name.starts_with("linux-image-") || name.starts_with("linux-modules-")) &&
        name.ends_with('-' + subject.entry.release))
      return subject.hazard(fmt::format("is half installed: {} is {}", name, state),
                            "Run sudo dpkg --configure -a, and mend what it reports");
  }
  return std::nullopt;
}

Hazard lacks_files(const BootSubject& subject) {
  const InstalledKernel* kernel = subject.next();
  if (subject.entry.release.empty() || subject.boot.kernels.empty()) return std::nullopt;
  if (kernel == nullptr)
    return subject.hazard("is in the menu, and not in /boot", "Run: sudo update-grub");
  const std::string reinstall = "Reinstall its linux-image and linux-modules packages";
  if (kernel->image.size == 0) return subject.hazard("has an empty image", reinstall);
  if (!kernel->has_modules && subject.running() != nullptr && subject.running()->has_modules)
    return subject.hazard("has no modules.dep in /lib/modules", reinstall);
  return std::nullopt;
}

Hazard lacks_an_initrd(const BootSubject& subject) {
  // One for this machine alone is a tenth or more of one with every driver.
  constexpr std::uint64_t kSmallestShare = 20;
  const InstalledKernel* kernel = subject.next();
  const InstalledKernel* running = subject.running();
  if (kernel == nullptr) return std::nullopt;
  const std::string remake = fmt::format(
      "See that /boot has room, and run: sudo update-initramfs -c -k {} && sudo update-grub",
      shell_line({kernel->release}));
  if (!kernel->initrd) {
    // Only an initrd can find a file system by its UUID or label.
    const std::string cmdline = subject.now.identity.cmdline.value.value_or("");
    const bool needs_none =
        kernel == running &&
        (contains(cmdline, "root=PARTUUID=") || contains(cmdline, "root=/dev/")) &&
        !contains(cmdline, "/mapper/") &&
        std::ranges::none_of(subject.boot.kernels,
                             [](const InstalledKernel& each) { return each.initrd.has_value(); });
    return needs_none ? Hazard() : subject.hazard("has no initrd", remake);
  }
  if (!kernel->initrd->damage.empty())
    return subject.hazard("has a damaged initrd: " + kernel->initrd->damage, remake);
  const std::uint64_t usual = running != nullptr && running->initrd ? running->initrd->size : 0;
  if (kernel->initrd->size <= usual / kSmallestShare)
    return subject.hazard(
        fmt::format("has an initrd of only {}", count_of(kernel->initrd->size, "byte")), remake);
  if (!subject.entry.loads_initrd)
    return subject.hazard("has an entry that loads no initrd", "Run: sudo update-grub");
  const bool boots_from_unknown_format =
      running != nullptr && running->initrd && running->initrd->is_of_unknown_format;
  if (kernel->initrd->is_of_unknown_format && !boots_from_unknown_format)
    return subject.hazard("has an initrd in no format that a kernel unpacks", remake);
  if (kernel->initrd->obstacle.empty() || kernel == running) return std::nullopt;
  return make_finding(
      FindingId::undetermined,
      printable(fmt::format("the next boot: the initrd of {} was not unpacked: {}", kernel->release,
                            kernel->initrd->obstacle)),
      "Before a restart, check again as root, with cpio and its compressor installed");
}

Hazard names_another_root(const BootSubject& subject) {
  const std::string root = last_value(subject.entry.arguments, "root").value_or("");
  const std::string& own = subject.boot.root_uuid;
  if (own.empty() || !root.starts_with("UUID=") || root == "UUID=" + own ||
      root.find(kUnknownOutput) != std::string::npos)
    return std::nullopt;
  return subject.hazard(
      fmt::format("has root={}, and this system is on {}", root, own),
      "Correct root= in GRUB's settings, if it is there, and run: sudo update-grub");
}

/// The kernel that runs has passed already.
Hazard fails_secure_boot(const BootSubject& subject) {
  const InstalledKernel* kernel = subject.next();
  if (!subject.boot.secure_boot || kernel == nullptr || kernel == subject.running())
    return std::nullopt;
  const std::string& release = kernel->release;
  const bool is_unsigned_package = subject.has_package("linux-image-unsigned-" + release) ||
                                   subject.has_package("linux-image-" + release + "-unsigned");
  if (!kernel->is_signed.value_or(!is_unsigned_package))
    return subject.hazard("is unsigned, and Secure Boot is on",
                          "Install the signed linux-image-" + release);
  // `make bindeb-pkg` names its unsigned package as a distribution names its signed one.
  const std::string package = "linux-image-" + release;
  const std::string source =
      subject.has_package(package) ? subject.now.setup.packages.value->at(package).source : "none";
  if (source.empty() || contains(source, "signed") || subject.boot.apt.unfinished.contains(package))
    return std::nullopt;
  return make_finding(
      FindingId::undetermined,
      "the next boot: Secure Boot is on, and " + release + " is from no signed package",
      "Before a restart, check its signer with sbverify --list against mokutil --list-enrolled");
}

}  // namespace

Findings find_boot_hazards(const MenuEntry& entry, const BootSetup& boot, const NodeState& now) {
  Findings findings;
  for (const auto rule : {waits_for_a_keyboard, is_half_installed, lacks_files, lacks_an_initrd,
                          names_another_root, fails_secure_boot}) {
    if (const Hazard hazard = rule({entry, boot, now})) findings.push_back(*hazard);
  }
  return findings;
}

bool has_argument(std::string_view cmdline, std::string_view wanted) {
  const KernelArgument sought = parse_argument(wanted);
  if (sought.value == "on" || sought.value == "off")
    return boolean_argument(cmdline, sought.name) == boolean_argument(wanted, sought.name);
  const bool is_list = sought.name == "pci" || sought.name == "initcall_blacklist";
  bool has_it = false;
  for (const KernelArgument& argument : parse_cmdline(cmdline)) {
    if (argument.name != sought.name) continue;
    const std::string items = ',' + argument.value.value_or("") + ',';
    has_it = (has_it && is_list) || contains(items, ',' + sought.value.value_or("") + ',');
  }
  return has_it;
}

std::optional<std::string> remedy_for_override(const GrubSettings& settings,
                                               std::string_view wanted) {
  std::map<std::string, std::string> parts;  // which sort as update-grub joins them
  std::optional<std::string> remedy;
  bool had_it = false;
  for (const Assignment& each : settings.history) {
    if (each.name != "GRUB_CMDLINE_LINUX" && each.name != "GRUB_CMDLINE_LINUX_DEFAULT") continue;
    parts[each.name] = each.after;
    const bool has_it = has_argument(
        parts["GRUB_CMDLINE_LINUX"] + ' ' + parts["GRUB_CMDLINE_LINUX_DEFAULT"], wanted);
    if (has_it) remedy.reset();
    if (had_it && !has_it)
      remedy = fmt::format("{} in {} overrides {}. Correct it there, and run sudo update-grub",
                           each.name, each.file, wanted);
    had_it = has_it;
  }
  return remedy;
}

Findings find_missing_arguments(const MenuEntry& entry, const BootSetup& boot,
                                const NodeState& now) {
  if (entry.arguments.find(kUnknownOutput) != std::string::npos) return {};
  Findings findings;
  for (const VendorArgument& vendor : vendor_arguments()) {
    const bool is_expected =
        std::ranges::count(boot.settings.files, vendor.file) > 0 ||
        has_argument(now.identity.cmdline.value.value_or(""), vendor.argument) ||
        contains(now.setup.gpu_model, "GB10");
    if (!is_expected || has_argument(entry.arguments, vendor.argument)) continue;
    findings.push_back(make_finding(
        FindingId::vendor_argument_missing,
        fmt::format("the next boot lacks {}, which {} ({}: {})", vendor.argument, vendor.purpose,
                    name_of(vendor.certainty), vendor.source),
        remedy_for_override(boot.settings, vendor.argument)
            .value_or("Put it back in " + vendor.file + ", and run sudo update-grub")));
  }
  return findings;
}

}  // namespace krepro
