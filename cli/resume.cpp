#include "cli/drive.hpp"

namespace krepro {

ExitCode ResumeCommand::execute(bool json) const {
  return drive_run(find_run(run), {.is_new = false, .json = json, .jobs = jobs});
}

}  // namespace krepro
