#include "planners/compare/log_kinds.hpp"

#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>
#include <set>

namespace krepro {

std::vector<LogKind> kinds_of(const LogLines& lines, const std::string& release) {
  // A task's name and the place of a line in its file say nothing of the kind.
  static const RE2 kVaries(
      R"(CPU#\d+: \S+|\b(?:0x)?[[:xdigit:]]*\d[[:xdigit:]]*\b|\b[a-f]{8,}\b|\d+)", RE2::Latin1);
  static const RE2 kSplat(
      R"(^(?:WARNING: (?:CPU|\S+:\d+ at)|BUG: |kernel BUG |UBSAN: |list_\w+ corruption))",
      RE2::Latin1);
  static const RE2 kBacktrace(
      R"(^(?: |-+\[ |Call [Tt]race|Modules linked|CPU: |Hardware name|Tainted|Workqueue|Code: |)"
      R"(pstate: |(?:R[A-Z0-9]{2}|[CD]R\d|[CF]S|PKRU|x\d+|pc|lr|sp) ?: ))",
      RE2::Latin1);
  constexpr std::size_t kLongest = 200, kMaxKinds = 500;
  std::vector<LogKind> kinds;
  std::set<std::string> seen;
  for (const LogLine& line : lines) {
    if (!line.is_warning() || RE2::PartialMatch(line.text, kBacktrace)) continue;
    std::string pattern = line.text;
    if (!release.empty()) boost::replace_all(pattern, release, "#");
    RE2::GlobalReplace(&pattern, kVaries, "#");
    pattern = trim(pattern.substr(0, kLongest));
    const bool is_splat = RE2::PartialMatch(line.text, kSplat);
    if (!pattern.empty() && (is_splat || kinds.size() < kMaxKinds) && seen.insert(pattern).second)
      kinds.push_back({pattern, line.text.substr(0, kLongest), is_splat});
  }
  return kinds;
}

}  // namespace krepro
