#include "nodes/cluster/backend.hpp"

#include "base/error.hpp"
#include "base/lists.hpp"

namespace krepro {

std::vector<fs::path> programs_for(const ClusterJob& job) {
  std::vector<fs::path> programs = {job.programs / "krepro-agent", job.programs / kRegMr};
  for (const TestKind& test : job.tests) add_once(programs, job.programs / test.program);
  for (const fs::path& program : programs) {
    if (!fs::exists(program))
      throw Error(program.string() + " is missing",
                  "Install krepro again, or in a clone run ./dev build");
  }
  return programs;
}

}  // namespace krepro
