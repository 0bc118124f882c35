#include "tests/nodes/simulated_node.hpp"

#include <fmt/format.h>

#include <fstream>

#include "base/json.hpp"
#include "collectors/boot/grub_menu.hpp"
#include "collectors/boot/grub_settings.hpp"
#include "nodes/helper/session/units.hpp"

namespace krepro {
namespace {

const std::string kImagePackage = "linux-image-";
const std::string kModulePackage = "linux-modules-nvidia-580-open-";
const std::string kDriverPackage = "nvidia-kernel-common-580";
const std::string kVendorDropIn = "/etc/default/grub.d/nvidia-spark-kho.cfg";
const std::string kHalfWritten = "half written";

void put_unsynced(const fs::path& file, std::string_view text) {
  fs::create_directories(file.parent_path());
  std::ofstream(file) << text;
}

std::pair<std::string, std::string> split_at_equals(std::string_view text) {
  return {std::string(text.substr(0, text.find('='))),
          std::string(text.substr(text.find('=') + 1))};
}

/// Each module package has the version of the driver that it is built for.
std::string apt_offers() {
  std::string text = fmt::format("Package: {}{}\nVersion: 1\n\nPackage: {}\nVersion: 1\n\n",
                                 kImagePackage, SimulatedNode::kNewer, SimulatedNode::kMitigation);
  for (const char* driver : {SimulatedNode::kHomeDriver, SimulatedNode::kNewerDriver}) {
    text += fmt::format("Package: {}\nVersion: {}-1\n\n", kDriverPackage, driver);
    for (const char* release : {SimulatedNode::kHome, SimulatedNode::kNewer})
      text += fmt::format("Package: {0}{1}\nVersion: {2}-1\nDepends: {3} (>= {2})\n\n",
                          kModulePackage, release, driver, kDriverPackage);
  }
  return text;
}

std::string list_packages(const Packages& packages) {
  std::string listed;
  for (const auto& [name, each] : packages)
    listed += fmt::format("{} {} {} ={} {}\n", name, each.held ? "hold" : "install", each.state,
                          each.version, each.depends);
  return listed;
}

std::string apt_policy() {
  std::string text;
  for (const Offer& offer : parse_offers(apt_offers()))
    text += fmt::format("{}:\n     {} 500\n", offer.name, offer.version);
  return text;
}

}  // namespace

SimulatedNode::SimulatedNode(std::string name) : name_(std::move(name)) {
  const std::string version = std::string(kHomeDriver) + "-1";
  change_package(kImagePackage + kHome, "1");
  change_package(kModulePackage + kHome, version);
  change_package(kDriverPackage, version);
  packages[kDriverPackage].held = packages[kModulePackage + kHome].automatic = true;
  write(std::string("/boot/initrd.img-") + kHome, "the owner's initrd");
  write("/var/lib/dpkg/status", "");
  write("/boot/grub/custom.cfg", "# the owner's own\n");
  write("/boot/grub/grub.cfg", make_grub_menu());
  edit_grubenv({"unset"});
  power_on();
}

void SimulatedNode::write(const fs::path& file, std::string_view text) const {
  put_unsynced(machine_ / file, text);
}

void SimulatedNode::step() {
  if (steps_to_cut_ >= 0 && steps_to_cut_-- == 0) throw PowerCut();
}

void SimulatedNode::SteppedMachine::write(const fs::path& target, std::string_view text) const {
  node.step();
  put_unsynced(target, text);
}

void SimulatedNode::SteppedMachine::copy(const fs::path& source, const fs::path& target) const {
  write(target, read_file(source));
}

void SimulatedNode::SteppedMachine::remove(const fs::path& path) const {
  node.step();
  fs::remove_all(path);
}

void SimulatedNode::pause(std::chrono::milliseconds time) {
  if (reboot_asked_) throw Interrupted{SIGTERM};
  now_ += time;
  if (while_waiting) while_waiting();
}

void SimulatedNode::power_on() {
  reboot_asked_ = false;
  const GrubMenu menu =
      parse_grub_menu(read("/boot/grub/grub.cfg") + read("/boot/grub/custom.cfg"));
  std::string id = contains(read("/boot/grub/custom.cfg"), "default=krepro-home") ? "krepro-home"
                   : menu.default_entry == "0" ? menu.entries.at(0).id
                                               : menu.default_entry;
  if (read_grubenv(machine_)["next_entry"] == "krepro-trial") {
    id = "krepro-trial";
    edit_grubenv({"set", "next_entry=", "krepro_stage=loaded"});
  }
  const auto found = path_to_entry(menu, [&](const MenuEntry& entry) { return entry.id == id; });
  Words kernel;
  std::string initrd;
  for (const Statement& statement : found.at(0)->body) {
    Words words = statement.words;
    std::erase(words, "if");
    if (words[0] == "linux" && kernel.empty() && !read(words[1]).empty()) kernel = words;
    if (words[0] == "initrd" && !kernel.empty() && initrd.empty()) initrd = read(words[1]);
  }
  ASSERT_FALSE(kernel.empty() || initrd.empty() || initrd == kHalfWritten)
      << id << " does not boot";

  const std::string release = read(kernel[1]);
  fs::remove_all(machine_ / "/run");
  fs::create_directories(machine_ / "/run/systemd/system");
  write("/proc/sys/kernel/osrelease", release);
  write("/proc/sys/kernel/random/boot_id", fmt::format("{}-{}", name_, ++boots_));
  write("/proc/cmdline", fmt::format("{}\n", fmt::join(kernel.begin() + 2, kernel.end(), " ")));
  write("/sys/module/nvidia/version", module_for(release));
}

void SimulatedNode::reboot_if_asked() {
  if (reboot_asked_) power_on();
}

bool SimulatedNode::is_enabled(const std::string& unit) const {
  return !machine_.matching("/etc/systemd/system/*.wants/" + unit).empty();
}

void SimulatedNode::tend_if_it_would_not_wait() {
  const std::optional<Session> session = Session::load(machine_);
  if (is_enabled("krepro-tend.service") && (!session || session->returning)) tend(machine_);
}

void SimulatedNode::leave_alone() {
  for (int boot = 0; boot < 5; ++boot) {
    reboot_if_asked();
    if (is_enabled("krepro-tend.service")) tend(machine_);
    if (is_enabled("krepro-guard.service") && contains(read("/proc/cmdline"), "krepro.trial"))
      guard_trial_boot(machine_);
    if (!reboot_asked_) return;
  }
  ADD_FAILURE() << name_ << " keeps rebooting";
}

std::map<std::string, std::string> SimulatedNode::describe() const {
  std::map<std::string, std::string> all = {{"packages", dump_json(packages)}};
  for (const char* file :
       {"/proc/sys/kernel/osrelease", "/proc/cmdline", "/sys/module/nvidia/version"})
    all[file] = read(file);
  for (const char* folder : {"/boot", "/etc", "/var"}) {
    std::error_code absent;
    for (const auto& file : fs::recursive_directory_iterator(machine_ / folder, absent)) {
      if (!file.is_directory())
        all[file.path().lexically_relative(folder_.path())] = read_if_there(file);
    }
  }
  // Two records outlast a run. The last file to go does nothing once its link has gone.
  for (const char* kept : {"var/lib/krepro/booted-kernels", "var/lib/krepro/holds-undo.json",
                           "etc/systemd/system/krepro-tend.service"})
    all.erase(kept);
  return all;
}

Finished SimulatedNode::run(const Command& command, Clock::duration) {
  const Words& words = command.argv;
  if (words[0] == "true") return {ExitStatus{0, {}}, "", ""};  // the guard's, too many to be steps
  if (words[0] == "cmp")
    return {ExitStatus{read_file(words[2]) == read_file(words[3]) ? 0 : 1, {}}, "", ""};
  step();
  return {ExitStatus{0, {}}, run_tool(words), ""};
}

std::string SimulatedNode::run_tool(Words words) {
  if (words[0] == "env" && words[1] == "-C") {  // dpkg-repack
    put_unsynced(fs::path(words[2]) / "a.deb",
                 words.back() + '=' + packages.at(words.back()).version);
    return "";
  }
  if (words[0] == "env") words.erase(words.begin(), words.begin() + 2);
  const std::string& tool = words[0];
  if (tool == "dpkg-query") return words[1] == "--search" ? "" : list_packages(packages);
  if (tool == "apt-cache") return words[1] == "policy" ? apt_policy() : apt_offers();
  if (tool == "sh") return "0";  // GRUB_DEFAULT, with no pin
  if (tool == "apt-get") return run_apt_get(words);
  if (tool == "apt-mark") return run_apt_mark(words);
  if (tool == "modinfo") return module_for(words[2]);
  if (tool == "grub-mkconfig") return make_grub_menu();
  if (tool == "dpkg" && words[1] == "--print-architecture") return "arm64";
  if (tool == "dpkg") run_dpkg(words);
  if (tool == "grub-editenv") edit_grubenv({words.begin() + 2, words.end()});
  reboot_asked_ |= tool == "systemctl" && words[1] == "reboot";
  if (tool == "modprobe") modules_asked_for.push_back(words[1]);
  after_runs += tool == "runuser" ? 1 : 0;
  EXPECT_THAT(tool, testing::AnyOf("dpkg", "grub-editenv", "grub-script-check", "systemctl",
                                   "runuser", "chown", "modprobe"));
  return "";
}

std::string SimulatedNode::run_apt_get(const Words& words) {
  if (std::ranges::count(words, "dist-upgrade") > 0)
    return fmt::format("Inst {0}{1} (1 test)\nInst {2}{1} ({3}-1 test)\n", kImagePackage, kNewer,
                       kModulePackage, kHomeDriver);
  std::string simulated;
  for (const std::string& word : words) {
    if (!word.starts_with("linux-") && !word.starts_with("nvidia-")) continue;
    const auto [name, version] = split_at_equals(word);
    if (packages.contains(name) && packages[name].version == version) continue;
    simulated += fmt::format("Inst {} ({} test)\n", name, version);
    if (words.back() != "--simulate") change_package(name, version);
  }
  return simulated;
}

void SimulatedNode::run_dpkg(const Words& words) {
  for (std::size_t i = 3; i < words.size() && words[2] != "--configure"; ++i) {
    const auto [name, version] = words[2] == "--install" ? split_at_equals(read_file(words[i]))
                                                         : std::pair(words[i], std::string());
    change_package(name, version);
  }
}

/// An empty version purges it. As on a real node, its hold goes, and an initrd is remade in place.
void SimulatedNode::change_package(const std::string& name, const std::string& version) {
  packages[name].state = "half-installed";
  packages[name].held = false;
  step();
  const bool is_image = name.starts_with(kImagePackage);
  if (name == kMitigation) {
    write(kVendorDropIn, "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX kho=off\"\n");
    if (version.empty()) fs::remove(machine_ / kVendorDropIn);
    step();
  } else if (name != kDriverPackage) {
    const std::string release = name.substr((is_image ? kImagePackage : kModulePackage).size());
    const std::string image = "/boot/vmlinuz-" + release, initrd = "/boot/initrd.img-" + release;
    if (is_image) write(image, release);
    write(initrd, kHalfWritten);
    step();
    write(initrd, "remade");
    if (is_image && version.empty()) fs::remove(machine_ / image);
    if (read(image).empty()) fs::remove(machine_ / initrd);
  }
  packages[name].version = version;
  packages[name].state = "installed";
  if (version.empty()) packages.erase(name);
}

std::string SimulatedNode::run_apt_mark(const Words& words) {
  std::string automatic;
  for (auto& [name, package] : packages) {
    if (package.automatic) automatic += name + '\n';
    if (std::ranges::count(words, name) == 0) continue;
    if (words[1].ends_with("hold")) package.held = words[1] == "hold";
    if (words[1] == "auto" || words[1] == "manual") package.automatic = words[1] == "auto";
  }
  return automatic;
}

std::string SimulatedNode::module_for(const std::string& release) const {
  const auto module = packages.find(kModulePackage + release);
  if (module == packages.end() || !module->second.is_installed()) return "";
  return module->second.version.substr(0, module->second.version.find('-'));
}

void SimulatedNode::edit_grubenv(const Words& words) {
  ShellVariables variables = read_grubenv(machine_);
  for (std::size_t i = 1; i < words.size(); ++i)
    variables[split_at_equals(words[i]).first] =
        words[0] == "set" ? split_at_equals(words[i]).second : "";
  std::string block;
  for (const auto& [name, value] : variables) {
    if (!value.empty()) block += fmt::format("{}={}\n", name, value);
  }
  block.resize(1024, '#');
  write("/boot/grub/grubenv", block);
}

std::string SimulatedNode::make_grub_menu() const {
  const std::string pin = read("/etc/default/grub.d/zzz-krepro.cfg");
  std::string menu = fmt::format("# reads next_entry and /custom.cfg\nset default=\"{}\"\n",
                                 pin.empty() ? "0" : trim(split_at_equals(pin).second, "'\n"));
  const GrubSettings settings = read_grub_settings(machine_, Conditions::hold);
  for (const char* release : {kNewer, kHome}) {
    if (read(std::string("/boot/vmlinuz-") + release).empty()) continue;
    menu += fmt::format(
        "menuentry Linux --id gnulinux-{0}-advanced-u {{\n search u\n"
        " linux /boot/vmlinuz-{0} ro {1} {2}\n initrd /boot/initrd.img-{0}\n}}\n",
        release, settings.value_of("GRUB_CMDLINE_LINUX"),
        settings.value_of("GRUB_CMDLINE_LINUX_DEFAULT"));
  }
  return menu;
}

}  // namespace krepro
