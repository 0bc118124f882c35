#include <iostream>

#include "cli/drive.hpp"
#include "reports/bundle.hpp"
#include "reports/json_report.hpp"
#include "reports/terminal.hpp"

namespace krepro {

ExitCode ReportCommand::execute(bool json) const {
  const RunFolder folder = find_run(run);
  const RunResult result = judge_run(read_journal(folder.journal()));
  const fs::path bundle = write_bundle(folder, result, expand_home(out));
  if (json) {
    std::cout << render_json(
        {{"bundle", bundle}, {"run", folder.path}, {"verdict", name_of(result.verdict)}});
  } else {
    std::cout << render_terminal(result, stdout_takes_colour()) << "\nBundle: " << bundle.string()
              << "\nNothing in it is masked: it holds paths, addresses and kernel logs.\nNext: "
              << shell_line({"tar", "-xzf", bundle}) << "   # and read it before you share it\n";
  }
  return ExitCode::pass;
}

}  // namespace krepro
