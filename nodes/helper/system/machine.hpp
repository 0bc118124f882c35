// All the ways in which the helper touches its node.
#pragma once

#include "base/root.hpp"
#include "base/system.hpp"

namespace krepro {

using Words = std::vector<std::string>;

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A node's files, tools and clock. Members take a path as `machine / "/boot"` gives it. Each that
/// changes the node is one step, after which a test can cut the power.
class Machine : public Root {
 public:
  Machine(Root root, System& system) : Root(std::move(root)), system_(system) {}
  virtual ~Machine() = default;

  /// In the C locale, asking no questions.
  Finished try_tool(const Words& argv) const;
  /// Its stdout. Throws std::runtime_error, with its last words, unless it succeeds.
  std::string run_tool(const Words& argv) const;
  System& system() const { return system_; }

  /// After a power cut, `target` is either as it was or whole.
  virtual void write(const fs::path& target, std::string_view text) const;
  virtual void copy(const fs::path& source, const fs::path& target) const;
  /// A file or a whole folder, if it is there.
  virtual void remove(const fs::path& path) const;
  /// Takes up that much of the disk.
  virtual void reserve(const fs::path& file, std::size_t size) const;
  virtual void sync() const;
  virtual void sync_folder(const fs::path& folder) const;
  /// GRUB does not replay a file system's journal, so after a crash it may miss what sync() saved.
  virtual void make_visible_to_grub() const;
  /// With no shutdown.
  virtual void force_reboot() const;

  /// The value of a boot argument of the running kernel; empty if it has none.
  std::string boot_argument(const std::string& name) const;

 private:
  System& system_;
};

}  // namespace krepro
