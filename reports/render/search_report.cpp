#include "reports/render/search_report.hpp"

#include <fmt/format.h>

#include <cmath>

#include "reports/text/form.hpp"

namespace krepro {
namespace {

/// Rounded down, so that it stays true.
std::string percent(double chance) {
  return fmt::format("{}%", std::min(std::floor(1000 * chance) / 10, 99.9));
}

std::string about(Seconds time) {
  return time.count() < 120 ? fmt::format("{:.0f} s", time.count())
                            : fmt::format("{:.0f} min", time.count() / 60);
}

std::string range_of(const Stage& stage) {
  const auto& suspects = stage.assessment.suspects;
  const auto [first, last] = std::ranges::minmax(suspects, {}, &Suspect::candidate);
  double chance = 0;
  for (const Suspect& suspect : suspects) chance += suspect.chance;
  if (suspects.size() == 1)
    return fmt::format("{} ({})", stage.names[first.candidate], percent(chance));
  return fmt::format("one of {} from {} to {} ({})", suspects.size(), stage.names[first.candidate],
                     stage.names[last.candidate], percent(chance));
}

Table counts_of(const Stage& stage, bool find_fix) {
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> boots;
  for (const BootCounts& boot : stage.evidence.boots) {
    ++boots[boot.candidate].first;
    boots[boot.candidate].second += boot.failures > 0 ? 1 : 0;
  }
  Table table = {{stage.subject, "trials failed", "boots failed", ""}};
  for (const auto& [candidate, count] : boots) {
    const BootCounts total = stage.evidence.total(candidate);
    const bool is_it =
        stage.assessment.conclusion == Conclusion::culprit && candidate == stage.leader();
    table.push_back({stage.names[candidate], fmt::format("{}/{}", total.failures, total.trials),
                     fmt::format("{}/{}", count.second, count.first),
                     !is_it     ? ""
                     : find_fix ? "<- first fixed"
                                : "<- first bad"});
  }
  return table;
}

}  // namespace

std::string name_of_probe(const Candidate& probe) {
  return std::string(
      trim(fmt::format("{}{}{}{}", probe.kernel, probe.cmdline.empty() ? "" : ' ' + probe.cmdline,
                       probe.driver.empty() ? "" : " driver " + probe.driver,
                       probe.nccl.empty() ? "" : " NCCL " + probe.nccl)));
}

Headline search_headline(const SearchState& state, const Search& search) {
  const std::string sure = " (" + percent(state.confidence) + " confidence).";
  const std::string culprits = fmt::format("{}", fmt::join(state.culprits, " with "));
  const Stage& last = state.stages.back();
  switch (state.conclusion) {
    case Conclusion::culprit:
      if (search.over == SearchOver::why)
        return {"CULPRIT", culprits + " flips the result" +
                               (state.cure.empty() ? "" : "; " + state.cure + " cures it") + sure};
      return {search.find_fix ? "FIX" : "CULPRIT",
              fmt::format("{} is the first {} {}{}", culprits, search.find_fix ? "fixed" : "bad",
                          last.subject, sure)};
    case Conclusion::no_culprit:
      return {"NO CULPRIT",
              std::string("There is no culprit: the end that was believed good fails too") + sure};
    case Conclusion::not_reproduced:
      return {
          "NOT REPRODUCED",
          "It could not reproduce the failure: even the end that was believed bad passes" + sure};
    case Conclusion::among_skipped:
      return {"INCONCLUSIVE",
              "It is " + range_of(last) + ", which only skipped candidates could tell apart."};
    case Conclusion::undecided:
      break;
  }
  const bool has_failed = std::ranges::any_of(state.log.boots, &LoggedBoot::failures);
  return {"INCONCLUSIVE",
          (state.log.stopped.empty() ? "The search is not over"
                                     : "The search stopped, as " + state.log.stopped) +
              (has_failed ? ". So far it is " + range_of(last) + '.' : ". No trial has failed.")};
}

Document describe_search(const SearchState& state) {
  Document document;
  for (const Stage& stage : state.stages) {
    if (!stage.evidence.boots.empty()) document.emplace_back(counts_of(stage, state.finds_fix));
  }
  List skipped;
  for (const auto& [probe, why] : state.log.skipped)
    skipped.items.push_back({"Skipped", name_of_probe(probe) + ": " + why});
  std::size_t trials = 0;
  for (const LoggedBoot& boot : state.log.boots) trials += boot.trials;
  return document +
         Document{skipped, Paragraph{fmt::format(
                               "{} and {} in {}.{}", count_of(state.log.boots.size(), "boot"),
                               count_of(trials, "trial"), about(state.log.spent),
                               state.log.signature.empty()
                                   ? ""
                                   : " A trial failed if " + state.log.signature + '.')}};
}

std::string search_progress(const SearchState& state) {
  constexpr std::size_t kMaxNamed = 3, kLongestName = 48;
  const Stage& stage = state.stages.back();
  const auto& suspects = stage.assessment.suspects;
  std::vector<std::string> leading;
  for (std::size_t i = 0; i < std::min(suspects.size(), kMaxNamed); ++i)
    leading.push_back(
        clip(fs::path(stage.names[suspects[i].candidate]).filename().string(), kLongestName) + ' ' +
        percent(suspects[i].chance));
  return printable(fmt::format("{}, led by {}; about {} left", count_of(suspects.size(), "suspect"),
                               fmt::join(leading, ", "), about(stage.assessment.time_left)));
}

std::string render_search_plan(const RunPlan& plan) {
  const Search& search = std::get<Search>(plan.goal);
  const std::string ends =
      name_of_probe(search.candidates.front()) + " to " + name_of_probe(search.candidates.back());
  const TestSpec test = plan.tests().front();
  std::string text =
      search.over == SearchOver::why
          ? fmt::format("Asking what matters from {}, with {} changed.", ends,
                        count_of(search.options.size(), "config option"))
          : fmt::format("Searching {} candidates from {}, for the first {}.",
                        search.candidates.size(), ends, search.find_fix ? "fixed" : "bad");
  text = printable(text) +
         fmt::format("\nIt stops at {:.4g}% confidence{}. A trial is: ", 100 * search.confidence,
                     search.budget_s ? ", or after " + about(*search.budget_s) : "");
  return text +
         printable(!plan.backend().has_agents ? plan.commands.test : shell_line(test.command())) +
         '\n';
}

}  // namespace krepro
