// Where runs are kept.
#pragma once

#include "matrix/config/config.hpp"
#include "matrix/journal/run_folder.hpp"
#include "planners/runs/run_record.hpp"

namespace krepro {

/// $XDG_STATE_HOME/krepro.
fs::path default_store();

/// This program with those arguments, for a unit, which has none of the environment that says where
/// the store and the cache are.
std::vector<std::string> own_command(const std::vector<std::string>& arguments);

/// Makes a run under `store`. Until its journal is there, a folder is not a run.
RunFolder create_run(const fs::path& store, const RunPlan& plan,
                     const std::optional<Config>& config,
                     const std::optional<RunFolder>& origin = std::nullopt);

/// Lets `latest` and the run's id find a run that is kept outside the default store.
void link_into_default_store(const RunFolder& run);

/// The process that is working on the run, if one is.
std::optional<pid_t> controller_of(const RunFolder& run);

/// As Ctrl-C would. Returns once it has ended, or at once if there is none.
void stop_controller(const RunFolder& run);

/// For a run that was refused before its first step.
void discard_run(const RunFolder& run);

/// `name` is "latest", a run's id, its folder, or a folder of runs, meaning the newest.
/// Throws Error.
RunFolder find_run(const std::string& name);

}  // namespace krepro
