#include "reports/render/search_report.hpp"

#include <fmt/format.h>

#include <cmath>

#include "planners/bisect/model/measured/boot_figures.hpp"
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

std::string mark_of(const Stage& stage, std::size_t candidate, bool find_fix) {
  if (stage.assessment.conclusion != Conclusion::culprit || candidate != stage.leader()) return "";
  return find_fix ? "<- first fixed" : "<- first bad";
}

Table figures_of(const Stage& stage, const SearchState& state) {
  constexpr std::size_t kMaxShown = 8;
  const NamedFigure& measured = state.log.measured.value();
  Table table = {{stage.subject, "trials", "median", "each boot", ""}};
  for (const std::size_t candidate : stage.evidence.tried()) {
    const std::vector<double> boots = medians_of_boots(stage, candidate);
    if (boots.empty()) continue;
    std::vector<std::string> each(boots.size());
    std::ranges::transform(boots, each.begin(),
                           [](double value) { return show_amount(value, ""); });
    const auto [least, most] = std::ranges::minmax(boots);
    table.push_back({stage.names[candidate], std::to_string(stage.evidence.total(candidate).trials),
                     measured.show(median_of(boots)),
                     boots.size() <= kMaxShown
                         ? fmt::format("{}", fmt::join(each, " "))
                         : fmt::format("{} boots, from {} to {}", boots.size(),
                                       show_amount(least, ""), show_amount(most, "")),
                     mark_of(stage, candidate, state.finds_fix)});
  }
  return table;
}

std::string place_of(const StepFound& step, const Stage& stage) {
  return step.first == step.last
             ? "at " + stage.names[step.first]
             : fmt::format("at one of {} to {}", stage.names[step.first], stage.names[step.last]);
}

std::string spread_of(const Spread& spread) {
  return fmt::format("Boots of one candidate vary by about {:.2g}%{}.", 100 * spread.between_boots,
                     spread.within_a_boot ? fmt::format(", and trials within a boot by {:.2g}%",
                                                        100 * *spread.within_a_boot)
                                          : "");
}

/// Of the conclusions that only a number can lead to. `sure` ends a sentence.
Headline number_headline(const SearchState& state, const std::string& sure) {
  const NamedFigure& measured = state.log.measured.value();
  const Stage& last = state.stages.back();
  if (state.conclusion == Conclusion::no_culprit) {
    return {"NO CHANGE", "There is no culprit: " + measured.subject() + " is alike at both ends" +
                             sure +
                             " A change smaller than the spread between boots may be missed."};
  }
  const std::string change =
      measured.subject() + ' ' + describe_change(state.change.value(), measured);
  if (state.conclusion == Conclusion::reversed) {
    const bool is_own = measured.tested.is_own();
    const char* other = measured.figure.better == Better::higher ? "lower" : "higher";
    return {
        "NO CULPRIT",
        fmt::format("It got {}, not {}: {}{} To find where, {} --find-fix{}.",
                    state.finds_fix ? "worse" : "better", state.finds_fix ? "better" : "worse",
                    change, sure, state.finds_fix ? "leave out" : "add",
                    is_own ? fmt::format(", or if {0} is better, give --better {0}", other) : "")};
  }
  std::string text =
      "No one " + last.subject + " is the culprit" + sure + " From end to end, " + change;
  if (state.conclusion == Conclusion::drift)
    return {"DRIFT", text + ", in a slow drift or many small steps."};
  text += ", in at least two steps.";
  for (const StepFound& step : last.assessment.steps)
    text +=
        fmt::format(" It {}, {}.", describe_change(step.change, measured), place_of(step, last));
  return {"SEVERAL STEPS", text + " Search each part by itself."};
}

std::string notes_on_trials(const SearchState& state) {
  std::size_t hangs = 0, misses = 0;
  for (const LoggedBoot& boot : state.log.boots) hangs += boot.hangs, misses += boot.misses;
  std::string text;
  if (!state.log.signature.empty()) text += " A trial failed if " + state.log.signature + '.';
  if (misses > 0) text += fmt::format(" {} more gave no number, and did not count.", misses);
  if (hangs > 0) {
    text +=
        fmt::format(" {} hung and had to be stopped; if the test needs longer, raise its timeout.",
                    count_of(hangs, "trial"));
  }
  const auto& spread = state.stages.back().assessment.spread;
  if (spread && state.conclusion != Conclusion::undecided) text += ' ' + spread_of(*spread);
  return text;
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
    table.push_back({stage.names[candidate], fmt::format("{}/{}", total.failures, total.trials),
                     fmt::format("{}/{}", count.second, count.first),
                     mark_of(stage, candidate, find_fix)});
  }
  return table;
}

}  // namespace

std::vector<double> medians_of_boots(const Stage& stage, std::size_t candidate) {
  std::vector<double> medians;
  for (const BootCounts& boot : stage.evidence.boots) {
    if (boot.candidate == candidate && !boot.values.empty())
      medians.push_back(median_of(boot.values));
  }
  return medians;
}

std::string name_of_probe(const Candidate& probe) {
  return std::string(
      trim(fmt::format("{}{}{}{}", probe.kernel, probe.cmdline.empty() ? "" : ' ' + probe.cmdline,
                       probe.driver.empty() ? "" : " driver " + probe.driver,
                       probe.nccl.empty() ? "" : " NCCL " + probe.nccl)));
}

Headline search_headline(const SearchState& state, const Search& search) {
  std::string sure = " (" + percent(state.confidence) + " confidence).";
  if (state.conclusion == Conclusion::culprit && state.change) {
    const NamedFigure& measured = state.log.measured.value();
    sure += fmt::format(" With it, {} {}.", measured.subject(),
                        describe_change(*state.change, measured));
  }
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
    case Conclusion::several_steps:
    case Conclusion::drift:
    case Conclusion::reversed:
      return number_headline(state, sure);
    case Conclusion::no_culprit:
      if (search.measure) return number_headline(state, sure);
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
  const bool has_a_lead = search.measure
                              ? last.evidence.tried().size() > 1
                              : std::ranges::any_of(state.log.boots, &LoggedBoot::failures);
  return {"INCONCLUSIVE",
          (state.log.stopped.empty() ? "The search is not over"
                                     : "The search stopped, as " + state.log.stopped) +
              (has_a_lead       ? ". So far it is " + range_of(last) + '.'
               : search.measure ? "."
                                : ". No trial has failed.")};
}

Document describe_search(const SearchState& state) {
  Document document;
  for (const Stage& stage : state.stages) {
    if (stage.evidence.boots.empty()) continue;
    document.emplace_back(state.log.measured ? figures_of(stage, state)
                                             : counts_of(stage, state.finds_fix));
  }
  List skipped;
  for (const auto& [probe, why] : state.log.skipped)
    skipped.items.push_back({"Skipped", name_of_probe(probe) + ": " + why});
  std::size_t trials = 0;
  for (const LoggedBoot& boot : state.log.boots) trials += boot.trials;
  return document +
         Document{skipped, Paragraph{fmt::format(
                               "{} and {} in {}.{}", count_of(state.log.boots.size(), "boot"),
                               count_of(trials, "trial"), about(state.log.time.spent),
                               notes_on_trials(state))}};
}

std::string describe_boot(const LoggedBoot& boot, const SearchState& state) {
  const bool measures = state.log.measured || boot.misses > 0;
  const std::string text =
      !measures ? fmt::format("{}/{} failed", boot.failures, boot.trials)
      : boot.values.empty()
          ? "no number"
          : fmt::format("{} in {}", state.log.measured.value().show(median_of(boot.values)),
                        count_of(boot.trials, "trial"));
  return printable(text + (boot.why.empty() ? "" : ", and " + boot.why));
}

std::string search_progress(const SearchState& state) {
  constexpr std::size_t kMaxNamed = 3, kLongestName = 48;
  const Stage& stage = state.stages.back();
  const auto& suspects = stage.assessment.suspects;
  const auto name = [&](std::size_t candidate) {
    return clip(fs::path(stage.names[candidate]).filename().string(), kLongestName);
  };
  const auto [first, last] = std::ranges::minmax(suspects, {}, &Suspect::candidate);
  const std::string range =
      suspects.size() > kMaxNamed
          ? fmt::format(" from {} to {}", name(first.candidate), name(last.candidate))
          : "";
  std::vector<std::string> leading;
  for (std::size_t i = 0; i < std::min(suspects.size(), kMaxNamed); ++i)
    leading.push_back(name(suspects[i].candidate) + ' ' + percent(suspects[i].chance));
  return printable(fmt::format("{}{}, led by {}; about {} left",
                               count_of(suspects.size(), "suspect"), range,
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
  if (search.measure) {
    const bool is_own = search.measure->name.empty();
    text +=
        fmt::format(" It measures '{}'{}.", is_own ? test.option("measure") : search.measure->name,
                    is_own ? ", where " + name_of(test.kind.better) + " is better" : "");
  }
  text = printable(text) +
         fmt::format("\nIt stops at {:.4g}% confidence{}. A trial is: ", 100 * search.confidence,
                     search.budget_s ? ", or after " + about(*search.budget_s) : "");
  return text +
         printable(!plan.backend().has_agents ? plan.commands.test : shell_line(test.command())) +
         '\n';
}

}  // namespace krepro
