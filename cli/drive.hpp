// What `run` and `resume` share: taking a stored run to its end, and showing the result.
#pragma once

#include "cli/commands.hpp"
#include "matrix/run_store.hpp"

namespace krepro {

struct DriveOptions {
  bool is_new;  ///< if so, a run that is refused before its first step is removed again
  bool json;
  std::optional<std::size_t> jobs;
  bool at_boot = false;
};

/// Thrown when the controller's own trouble, such as a full disk, stops a run that has begun.
struct RunStopped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

ExitCode drive_run(const RunFolder& folder, const DriveOptions& options);

bool stdout_takes_colour();

/// The agent, the helper and the reproducers.
fs::path node_programs();

/// Asks whether to go on, unless `yes`. Throws Error if the answer is no, or there is nobody to
/// ask.
void confirm(bool yes);

}  // namespace krepro
