// A page, in a real browser at a phone's width.
#pragma once

#include "base/json.hpp"
#include "tests/support/support.hpp"

namespace krepro {

inline std::optional<fs::path> find_browser() {
  return find_program("chromium") ? find_program("chromium") : find_program("google-chrome");
}

/// What page_probe.html sees of it.
inline Json as_seen_in_browser(const fs::path& page, bool dark) {
  const TempDir folder;
  fs::copy(page, folder / "report.html");
  fs::copy(KREPRO_SOURCE_DIR "/tests/e2e/page_probe.html", folder / "probe.html");
  // No name resolves, so that the browser itself reaches for nothing.
  const Finished shown = run_command(
      {{find_browser().value(), "--headless", "--no-sandbox", "--allow-file-access-from-files",
        "--virtual-time-budget=5000", "--disable-background-networking", "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + (folder / "profile").string(),
        dark ? "--blink-settings=preferredColorScheme=0"
             : "--blink-settings=preferredColorScheme=1",
        "--dump-dom", "file://" + (folder / "probe.html").string()}},
      5min);
  for (const std::string_view line : split_lines(shown.output)) {
    if (line.starts_with("{\"open")) return parse_json(line);
  }
  throw std::runtime_error(shown.describe());
}

}  // namespace krepro
