// Where nights are kept: a small file for each, so that no night's trouble can damage another.
#pragma once

#include "nightly/night.hpp"

namespace krepro {

class NightStore {
 public:
  /// `runs` is the store of runs, in which it has a folder.
  explicit NightStore(fs::path runs) : runs_(std::move(runs)), folder_(runs_ / "nightly") {}

  fs::path run_folder(const NightJob& job) const { return runs_ / job.run; }
  fs::path page() const { return folder_ / "history.html"; }
  fs::path junit() const { return folder_ / "junit.xml"; }
  fs::path junit(const Night& night) const { return folder_ / "nights" / (night.id + ".xml"); }

  /// `name` is "enabled" for the timer's, or "tonight" for that of the night under way.
  std::optional<Schedule> schedule(const std::string& name) const;
  void save(const std::string& name, const std::optional<Schedule>& schedule) const;

  /// Throws Error if one is damaged, since it may be what says that a kernel does not boot.
  Nights nights() const;
  void save(const Night& night) const;

  /// Held for as long as a night is worked on. Throws Error if another process has it.
  Fd lock() const;

  /// As write_file, but on a full disk it uses up one of the spare files that reserve_room makes.
  void put(const fs::path& file, std::string_view content) const;
  void reserve_room() const;

  /// Deletes the runs of all but the last `keep` nights, bar those in which anything failed or a
  /// kernel was verified.
  void prune(const Nights& nights, std::size_t keep) const;

 private:
  fs::path runs_, folder_;
};

}  // namespace krepro
