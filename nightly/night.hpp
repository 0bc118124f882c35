// What is kept of one night. Member names are its format. It outlasts the night's runs, and is all
// that the history is made from.
#pragma once

#include "matrix/config_upgrades.hpp"
#include "nodes/cluster.hpp"

namespace krepro {

constexpr int kNightFormat = 1;

/// A cell's verdict, or a verification's answer.
BOOST_DEFINE_ENUM_CLASS(Grade, skipped, inconclusive, pass, fixed, fail, masked, broken)

inline bool is_good(Grade grade) { return grade == Grade::pass || grade == Grade::fixed; }
inline bool is_bad(Grade grade) { return grade >= Grade::fail; }

struct Figure {
  std::string test;
  double value = 0;
  std::string unit;
};
BOOST_DESCRIBE_STRUCT(Figure, (), (test, value, unit))

struct NightResult {
  std::string name;  ///< the same on every night
  Grade grade = Grade::skipped;
  std::string reason{};
  std::vector<Figure> figures{};
};
BOOST_DESCRIBE_STRUCT(NightResult, (), (name, grade, reason, figures))

BOOST_DEFINE_ENUM_CLASS(JobKind, matrix, kernel, driver, nccl)

/// One run of the night: the matrix, or a release that is new.
struct NightJob {
  JobKind kind = JobKind::matrix;
  std::string version{};
  std::vector<std::string> drivers{};  ///< for a kernel, the first of them that it has a module for
  std::string run{};                   ///< its id, once it has begun
  std::vector<NightResult> results{};  ///< none until it is over
  std::vector<BootTarget> unbootable{};

  std::string name() const;
};
BOOST_DESCRIBE_STRUCT(NightJob, (), (kind, version, drivers, run, results, unbootable))

/// What `nightly enable` was given.
struct Schedule {
  std::string matrix;  ///< the file, which is read again each night
  NightlySettings settings;
  std::map<std::string, std::string> environment;  ///< that a unit would lack
};
BOOST_DESCRIBE_STRUCT(Schedule, (), (matrix, settings, environment))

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

  /// Never good unless the matrix ran, all was conclusive and every node is home.
  Grade grade() const;
};
BOOST_DESCRIBE_STRUCT(Night, (),
                      (format, id, date, closes_s, state, reason, jobs, away, notes, untold))

/// Oldest first.
using Nights = std::vector<Night>;

}  // namespace krepro
