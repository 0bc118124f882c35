#include "planners/bisect/sought_figure.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>

namespace krepro {
namespace {

std::vector<std::string> words_of_title(const std::string& title) {
  const std::string lowered = boost::to_lower_copy(title);
  const auto words = split(lowered, " :,");
  return {words.begin(), words.end()};
}

}  // namespace

std::vector<NamedFigure> SoughtFigure::matches(const std::vector<NamedFigure>& all) const {
  const std::vector<std::string> wanted = words_of_title(name);
  std::vector<NamedFigure> found;
  for (const NamedFigure& each : all) {
    const std::vector<std::string> words = words_of_title(each.title());
    if (words == wanted) return {each};
    const auto is_there = [&](const std::string& word) {
      return std::ranges::count(words, word) > 0;
    };
    if (std::ranges::all_of(wanted, is_there)) found.push_back(each);
  }
  return found;
}

std::vector<NamedFigure> figures_in(const BootEvidence& boot) {
  std::vector<NamedFigure> all;
  for (const CaseEvidence& each : boot.cases) {
    for (const Figure& figure : each.figures) {
      if (!figure.second) all.push_back({each.tested, figure});
    }
  }
  return all;
}

std::string describe_change(const Change& change, const NamedFigure& measured) {
  const double sign = change.after > change.before ? 1 : -1;
  const auto size = [&](double after) {
    const double moved = sign * (after - change.before);
    return change.has_ratio() ? show_amount(100 * moved / change.before, "") + '%'
                              : measured.show(moved);
  };
  // Enough digits to tell the two apart.
  const double digits = 2 - std::log10(std::abs(1 - change.after / change.before));
  const auto exactly = [&](double value) {
    return std::isfinite(digits) && digits > 3.5
               ? std::string(
                     trim(fmt::format("{:.{}g} {}", value, std::lround(std::min(digits, 15.0)),
                                      measured.figure.unit)))
               : measured.show(value);
  };
  return fmt::format("{} by {} ({} to {}), from {} to {}", sign > 0 ? "rises" : "falls",
                     size(change.after), size(sign > 0 ? change.least_after : change.most_after),
                     size(sign > 0 ? change.most_after : change.least_after),
                     exactly(change.before), exactly(change.after));
}

}  // namespace krepro
