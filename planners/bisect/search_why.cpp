// From a good cell and a bad one to the fewest changes that make the one into the other.
#include <fmt/format.h>

#include <functional>

#include "collectors/boot/cmdline.hpp"
#include "diagnosis/option_switches.hpp"
#include "planners/bisect/searcher.hpp"

namespace krepro {
namespace {

using Chosen = std::set<std::size_t>;
using Names = std::vector<std::string>;

std::string joined(const Names& words) {
  return std::string(trim(fmt::format("{}", fmt::join(words, " "))));
}

/// The words of an edit, by the argument that they set or remove.
std::map<std::string, std::string> by_argument(const std::string& edit) {
  std::map<std::string, std::string> words;
  for (const KernelArgument& each : parse_cmdline(edit)) {
    std::string& own =
        words[parse_argument(each.text.substr(each.text.starts_with('-') ? 1 : 0)).name];
    own = joined({own, each.text});
  }
  return words;
}

class CauseSearch {
 public:
  CauseSearch(const Plan& plan, const Search& search, SearchState& state)
      : plan_(plan), search_(search), state_(state) {}

  void run() {
    const Candidate& good = search_.candidates.front();
    Candidate bad = search_.candidates.back();
    state_.conclusion = Conclusion::culprit;
    state_.confidence = 1;
    if (!find_axes(good, bad)) return;
    if (bad.nccl != good.nccl) state_.culprits.push_back("NCCL " + bad.nccl);
    if (bad.driver != good.driver) state_.culprits.push_back("driver " + bad.driver);
    if (bad.cmdline != good.cmdline && !find_arguments(good, bad)) return;
    if (bad.kernel != good.kernel) find_options(bad);
  }

 private:
  /// The changes without which the failure goes. Each bisection over "the first k of them" finds
  /// one, which is then kept while those before it are searched. Nothing if a stage has no such
  /// answer, and none if it fails with no change at all.
  std::optional<Chosen> minimise(const std::string& subject, const Names& changes,
                                 const std::function<Candidate(const Chosen&)>& make) {
    constexpr double kUsuallyOne = 0.7;
    Chosen needed;
    for (std::size_t open = changes.size(); open > 0;) {
      Stage stage{subject, {make(needed)}, {needed.empty() ? "none of them" : "only those found"}};
      Chosen applied = needed;
      for (std::size_t change = 0; change < open; ++change) {
        applied.insert(change);
        stage.probes.push_back(make(applied));
        stage.names.push_back("+ " + changes[change]);
      }
      // Each stage may be wrong half as often as the last, so that all together keep to what was
      // asked.
      Question question{Lineage(open + 1), false,
                        1 - (1 - search_.confidence) /
                                std::pow(2, std::min<std::size_t>(state_.stages.size() + 1, 8))};
      if (!needed.empty()) question.doubt_of_first = kUsuallyOne;
      weigh_stage(stage, question, plan_, search_, state_);
      const Stage& weighed = state_.stages.emplace_back(std::move(stage));
      state_.confidence *= weighed.assessment.confidence;
      if (weighed.assessment.conclusion == Conclusion::no_culprit && !needed.empty())
        std::ranges::copy(weighed.probes, std::back_inserter(state_.bad_side));
      if (weighed.assessment.conclusion == Conclusion::no_culprit ||
          weighed.assessment.conclusion == Conclusion::reversed)
        break;
      if (weighed.assessment.change) state_.change = weighed.assessment.change;
      if (weighed.assessment.conclusion != Conclusion::culprit)
        return state_.conclusion = weighed.assessment.conclusion, std::nullopt;
      state_.good = weighed.probes[weighed.leader() - 1];
      state_.bad = weighed.probes[weighed.leader()];
      state_.bad_side.insert(state_.bad_side.end(),
                             weighed.probes.begin() + static_cast<std::ptrdiff_t>(weighed.leader()),
                             weighed.probes.end());
      needed.insert(open = weighed.leader() - 1);
    }
    return needed;
  }

  /// As that, where it is an answer in itself that it fails with no change.
  std::optional<Chosen> require(const std::string& subject, const Names& changes,
                                const std::function<Candidate(const Chosen&)>& make) {
    auto needed = minimise(subject, changes, make);
    if (!needed || !needed->empty()) return needed;
    const Assessment* last = state_.stages.empty() ? nullptr : &state_.stages.back().assessment;
    const bool is_reversed = last != nullptr && last->conclusion == Conclusion::reversed;
    state_.conclusion = is_reversed ? Conclusion::reversed : Conclusion::no_culprit;
    state_.change = is_reversed ? last->change : std::nullopt;
    return std::nullopt;
  }

  /// Leaves in `bad` only the axes that matter.
  bool find_axes(const Candidate& good, Candidate& bad) {
    std::vector<std::string Candidate::*> axes;
    Names names;
    // The cheapest to switch come first.
    for (const auto& [name, axis] : {std::pair("NCCL", &Candidate::nccl),
                                     {"boot arguments", &Candidate::cmdline},
                                     {"kernel", &Candidate::kernel},
                                     {"driver", &Candidate::driver}}) {
      if (good.*axis != bad.*axis) axes.push_back(axis), names.emplace_back(name);
    }
    const auto make = [&](const Chosen& chosen) {
      Candidate probe = good;
      for (const std::size_t axis : chosen) probe.*axes[axis] = bad.*axes[axis];
      if (probe.kernel == bad.kernel) probe.commit = bad.commit;
      return probe;
    };
    // A later stage confirms a lone axis as well.
    const bool is_confirmed_later =
        axes.size() == 1 && (by_argument(good.cmdline) != by_argument(bad.cmdline) ||
                             (good.kernel != bad.kernel && !switchable(bad).empty()));
    const auto needed = is_confirmed_later ? Chosen{0} : require("axis", names, make);
    if (needed) bad = make(*needed);
    is_confirmed_ = !is_confirmed_later;
    return needed.has_value();
  }

  bool find_arguments(const Candidate& good, Candidate& bad) {
    auto before = by_argument(good.cmdline);
    auto after = by_argument(bad.cmdline);
    for (const auto& [name, words] : after) before.try_emplace(name);
    Names differing, names;
    for (const auto& [name, words] : before) {
      if (after[name] == words) continue;
      differing.push_back(name);
      names.push_back(after[name].empty() ? "no " + words : after[name]);
    }
    const auto make = [&](const Chosen& chosen) {
      auto arguments = before;
      for (const std::size_t change : chosen)
        arguments[differing[change]] = after[differing[change]];
      Candidate probe = bad;
      probe.cmdline.clear();
      for (const auto& [name, words] : arguments) probe.cmdline = joined({probe.cmdline, words});
      return probe;
    };
    const auto needed = require("boot argument", names, make);
    if (!needed) return false;
    for (const std::size_t change : *needed) state_.culprits.push_back(names[change]);
    bad = make(*needed);
    return true;
  }

  /// The options that a boot argument puts back as the good kernel has them, with that argument.
  std::vector<std::pair<std::string, std::string>> switchable(const Candidate& bad) const {
    std::vector<std::pair<std::string, std::string>> switches;
    auto taken = by_argument(bad.cmdline);
    std::erase_if(taken, [](const auto& each) { return each.second.starts_with('-'); });
    for (const ChangedOption& option : search_.options) {
      const auto argument = argument_for(option.name, option.good);
      if (argument && taken.try_emplace(parse_argument(*argument).name).second)
        switches.emplace_back(option.name, *argument);
    }
    return switches;
  }

  void find_options(const Candidate& bad) {
    const auto switches = switchable(bad);
    Names names;
    for (const auto& [option, argument] : switches) names.push_back(option);
    const auto by_switch =
        minimise("config option, by its boot argument", names, [&](const Chosen& chosen) {
          Candidate probe = bad;
          for (std::size_t i = 0; i < switches.size(); ++i)
            probe.cmdline = joined({probe.cmdline, chosen.contains(i) ? "" : switches[i].second});
          return probe;
        });
    if (!by_switch) return;
    if (!by_switch->empty()) {
      Names arguments;
      for (const std::size_t i : *by_switch)
        state_.culprits.push_back(names[i]), arguments.push_back(switches[i].second);
      return confirm_cure(bad, joined(arguments));
    }
    if (!is_confirmed_ && !confirm_kernel(bad)) return;
    if (!plan_.backend().has_guests || !find_options_by_rebuilding(bad))
      state_.culprits.push_back("kernel " + bad.kernel);
  }

  /// It may so far have passed only with other options switched back as well.
  void confirm_cure(const Candidate& bad, const std::string& arguments) {
    Candidate cured = bad;
    cured.cmdline = joined({bad.cmdline, arguments});
    const bool is_shown = state_.good == cured && state_.bad == bad;
    const auto needed =
        is_shown ? Chosen{0} : minimise("cure", {"no " + arguments}, [&](const Chosen& chosen) {
          return chosen.empty() ? cured : bad;
        });
    if (needed && !needed->empty()) state_.cure = arguments;
  }

  bool confirm_kernel(const Candidate& bad) {
    return require("axis", {"kernel"},
                   [&](const Chosen& chosen) {
                     return chosen.empty() ? search_.candidates.front() : bad;
                   })
        .has_value();
  }

  /// False if the config is not what makes the difference, in the source that is built.
  bool find_options_by_rebuilding(const Candidate& bad) {
    Names names;
    for (const ChangedOption& option : search_.options) names.push_back(option.name);
    const auto needed = minimise("config option", names, [&](const Chosen& chosen) {
      Candidate probe = bad;
      probe.commit.clear();
      probe.options.emplace(chosen.begin(), chosen.end());
      probe.kernel = fmt::format("config[{}]", fmt::join(chosen, ","));
      return probe;
    });
    if (state_.conclusion == Conclusion::not_reproduced) state_.conclusion = Conclusion::culprit;
    for (const std::size_t i : needed.value_or(Chosen())) state_.culprits.push_back(names[i]);
    return state_.conclusion != Conclusion::culprit || (needed && !needed->empty());
  }

  const Plan& plan_;
  const Search& search_;
  SearchState& state_;
  bool is_confirmed_ = false;  ///< that the two cells differ in their result
};

}  // namespace

void ask_why(const Plan& plan, const Search& search, SearchState& state) {
  CauseSearch(plan, search, state).run();
}

}  // namespace krepro
