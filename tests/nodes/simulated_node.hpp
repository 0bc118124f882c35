// A node in a folder, for the real helper to work on. Its GRUB, dpkg, systemd and clock are models,
// so that a test can cut its power at each of a hundred steps. tests/pair has the real ones.
#pragma once

#include "nodes/helper/operations.hpp"
#include "nodes/helper/system/dpkg.hpp"
#include "tests/support/support.hpp"

namespace krepro {

/// Not a std::exception, since a node with no power tidies nothing up.
struct PowerCut {};

class SimulatedNode : private System {
 public:
  static constexpr const char* kHome = "6.17.0-1-nvidia";
  static constexpr const char* kNewer = "7.0.0-1-nvidia";
  static constexpr const char* kHomeDriver = "580.1.1";
  static constexpr const char* kNewerDriver = "580.2.2";

  static constexpr const char* kMitigation = "nvidia-spark-grub-kho";

  explicit SimulatedNode(std::string name = "spark1");

  HelperReply ask(const HelperRequest& request) { return answer(machine_, request); }
  /// Lets that many more steps happen, and then throws PowerCut once.
  void cut_power_after(int steps) { steps_to_cut_ = steps; }
  bool awaits_power_cut() const { return steps_to_cut_ >= 0; }
  /// Boots what GRUB would. The test fails if that cannot boot.
  void power_on();
  void reboot_if_asked();
  /// What krepro-tend does at once after a boot, if it is quicker than the controller.
  void tend_if_it_would_not_wait();
  /// Runs its units, with no word from a controller, until it has stopped rebooting.
  void leave_alone();

  bool reboot_is_asked() const { return reboot_asked_; }
  const Machine& machine() const { return machine_; }
  std::string read(const fs::path& file) const { return read_if_there(machine_ / file); }
  void write(const fs::path& file, std::string_view text) const;
  /// Its files, packages, holds, kernel and driver, for comparing with how it was found.
  std::map<std::string, std::string> describe() const;

  Packages packages;
  bool disk_is_full = false;  ///< too full to reserve room on
  int after_runs = 0;         ///< of the user's `after` command
  Words modules_asked_for{};
  std::function<void()> while_waiting{};  ///< called at each of the helper's pauses

 private:
  /// Counts each change as a step, and syncs nothing.
  struct SteppedMachine : Machine {
    explicit SteppedMachine(SimulatedNode& owner)
        : Machine(Root(owner.folder_.path()), owner), node(owner) {}
    void write(const fs::path& target, std::string_view text) const override;
    void copy(const fs::path& source, const fs::path& target) const override;
    void remove(const fs::path& path) const override;
    void reserve(const fs::path& file, std::size_t) const override {
      if (node.disk_is_full) throw std::runtime_error("no space left on device");
      write(file, "");
    }
    void sync() const override { node.step(); }
    void sync_folder(const fs::path&) const override { node.step(); }
    void make_visible_to_grub() const override { node.step(); }
    void force_reboot() const override { node.reboot_asked_ = true; }
    SimulatedNode& node;
  };

  Finished run(const Command& command, Clock::duration limit) override;
  bool has_program(const std::string&) override { return true; }
  Clock::time_point now() override { return now_; }
  void pause(std::chrono::milliseconds time) override;

  void step();
  std::string run_tool(Words words);
  std::string run_apt_get(const Words& words);
  void run_dpkg(const Words& words);
  std::string run_apt_mark(const Words& words);
  void edit_grubenv(const Words& words);
  std::string make_grub_menu() const;
  void change_package(const std::string& name, const std::string& version);
  std::string module_for(const std::string& release) const;
  bool is_enabled(const std::string& unit) const;

  std::string name_;
  TempDir folder_;
  SteppedMachine machine_{*this};
  Clock::time_point now_{};
  int steps_to_cut_ = -1;
  int boots_ = 0;
  bool reboot_asked_ = false;
};

}  // namespace krepro
