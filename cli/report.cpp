#include <iostream>

#include "cli/drive.hpp"
#include "reports/bundle.hpp"
#include "reports/json_report.hpp"
#include "reports/terminal.hpp"

namespace krepro {

ExitCode ReportCommand::execute(bool json) const {
  const RunFolder folder = find_run(run);
  ShareOptions options{{}, !no_mask, also_mask};
  std::ranges::transform(attachments, std::back_inserter(options.attachments), expand_home);
  const WrittenReport report = write_report(folder, options, expand_home(out));
  if (json) {
    std::map<std::string, std::string> fields = {{"bundle", report.bundle},
                                                 {"page", report.page},
                                                 {"advice", report.advice},
                                                 {"run", folder.path},
                                                 {"verdict", name_of(report.verdict)}};
    if (report.posts) fields["posts"] = *report.posts;
    std::cout << render_json(fields);
    return ExitCode::pass;
  }
  std::cout << paint(report.top.word, report.verdict, stdout_takes_colour()) << "  "
            << printable(report.top.sentence) << "\n\n"
            << to_plain_text(report.overview) << "\nBundle: " << report.bundle.string()
            << "\nPage:   " << report.page.string()
            << (report.posts ? "\nPosts:  " + report.posts->string() : "") << '\n'
            << report.advice
            << " Nothing was uploaded.\nNext: " << shell_line({"tar", "-xzf", report.bundle})
            << "   # and read it before you share it\n";
  return ExitCode::pass;
}

}  // namespace krepro
