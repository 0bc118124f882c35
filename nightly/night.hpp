// What is kept of one night. Member names are its format. It outlasts the night's runs, and is all
// that the history is made from.
#pragma once

#include "matrix/config/config_upgrades.hpp"
#include "nodes/agent/test.hpp"
#include "nodes/cluster/cluster.hpp"

namespace krepro {

constexpr int kNightFormat = 1;

/// A cell's verdict, or a verification's answer.
BOOST_DEFINE_ENUM_CLASS(Grade, skipped, inconclusive, pass, fixed, fail, masked, broken)

inline bool is_good(Grade grade) { return grade == Grade::pass || grade == Grade::fixed; }
inline bool is_bad(Grade grade) { return grade >= Grade::fail; }

struct NightFigure {
  std::string test;
  double value = 0;
  std::string unit;
  Better better = Better::higher;
  bool is_probes = false;            ///< one of very many, which only a comparison can judge
  std::optional<double> baseline{};  ///< in a comparison, the other side's
};
BOOST_DESCRIBE_STRUCT(NightFigure, (), (test, value, unit, better, is_probes, baseline))

struct NightResult {
  std::string name;  ///< the same on every night
  Grade grade = Grade::skipped;
  std::string reason{};
  std::vector<NightFigure> figures{};
  bool slower = false;  ///< it passed, and only its speed makes it inconclusive
};
BOOST_DESCRIBE_STRUCT(NightResult, (), (name, grade, reason, figures, slower))

/// Only stored nights have a `baseline`: a run of the nodes as they were.
BOOST_DEFINE_ENUM_CLASS(JobKind, matrix, kernel, driver, nccl, baseline)

/// One run of the night: the matrix, or a release that is new.
struct NightJob {
  JobKind kind = JobKind::matrix;
  std::string version{};
  std::vector<std::string> drivers{};  ///< for a kernel, the first of them that it has a module for
  std::string run{};                   ///< its id, once it has begun
  std::vector<NightResult> results{};  ///< none until it is over
  std::vector<BootTarget> unbootable{};
  std::vector<BootTarget> retry{};     ///< those of them that the owner has since allowed again
  std::vector<BootTarget> withheld{};  ///< left out of its run, since they might strand a node

  std::string name() const;
  bool tests_a_release() const { return kind != JobKind::matrix && kind != JobKind::baseline; }
  /// What no later night is to boot.
  std::vector<BootTarget> barred() const;
};
BOOST_DESCRIBE_STRUCT(NightJob, (),
                      (kind, version, drivers, run, results, unbootable, retry, withheld))

/// What `nightly enable` was given.
struct Schedule {
  std::string matrix;  ///< the file, which is read again each night
  NightlySettings settings;
  std::map<std::string, std::string> environment;  ///< that a unit would lack
  std::vector<std::string> deb_sha256s{};  ///< of the only files that its nights may install
};
BOOST_DESCRIBE_STRUCT(Schedule, (), (matrix, settings, environment, deb_sha256s))

BOOST_DEFINE_ENUM_CLASS(NightState, running, tested, skipped, stopped)

struct Night {
  int format = kNightFormat;
  std::string id{};                 ///< its start in UTC, so that nights sort
  std::string date{};               ///< on which it began, in local time
  std::chrono::seconds closes_s{};  ///< since the epoch
  NightState state = NightState::running;
  std::string reason{};  ///< why it was skipped or stopped; while it runs, that it is ending
  std::vector<NightJob> jobs{};
  std::vector<std::string> away{};  ///< nodes that are not home
  std::vector<std::string> notes{};
  std::vector<std::string> untold{};  ///< news that the notify command has yet to take
  bool speed_accepted = false;     ///< later nights are compared with it, and with none before it
  std::string workload_trouble{};  ///< why the user's `after` command failed

  /// Never good unless the matrix ran, nothing was refused or in doubt, and every node is home.
  Grade grade() const;
};
BOOST_DESCRIBE_STRUCT(Night, (),
                      (format, id, date, closes_s, state, reason, jobs, away, notes, untold,
                       workload_trouble, speed_accepted))

/// Oldest first.
using Nights = std::vector<Night>;

}  // namespace krepro
