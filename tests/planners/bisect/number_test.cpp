// Searches for where a made-up number changed.
#include "planners/bisect/model/measured/number_simulation.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

using Course = std::function<double(std::size_t)>;

Course step_at(std::size_t culprit, double before = 100, double after = 85) {
  return [=](std::size_t candidate) { return candidate < culprit ? before : after; };
}

Question among(std::size_t size, SoughtNumber number = {}, bool find_fix = false) {
  return {.lineage = Lineage(size), .find_fix = find_fix, .number = number};
}

Assessment follow(const Question& question, const SimulatedNumber& number, std::size_t seed = 1,
                  Evidence evidence = {}) {
  std::mt19937_64 random(seed);
  return simulate(question, number, random, std::move(evidence)).last;
}

/// Zero for none.
std::size_t named(const Assessment& found) {
  return found.conclusion == Conclusion::culprit ? found.suspects.front().candidate : 0;
}

TEST(NumberSearch, FindsEveryCulpritAndEveryFixWhicheverWayIsBetter) {
  for (const std::size_t size : {2U, 3U, 9U}) {
    for (std::size_t at = 1; at < size; ++at) {
      const SimulatedNumber falls{step_at(at), 0.01, 0.02}, rises{step_at(at, 85, 100), 0.01, 0.02};
      EXPECT_EQ(named(follow(among(size), falls, at)), at);
      EXPECT_EQ(named(follow(among(size, {false}), rises, at)), at);
      EXPECT_EQ(named(follow(among(size, {}, true), rises, at)), at);
      EXPECT_EQ(follow(among(size), rises, at).conclusion, Conclusion::reversed);
    }
  }
}

TEST(NumberSearch, FindsACommitOnEitherBranchOfAMerge) {
  const Question question{.lineage = Lineage(8, {{}, {0}, {1}, {2}, {0}, {4}, {3, 5}, {6}}),
                          .number = SoughtNumber()};
  for (std::size_t culprit = 1; culprit < 8; ++culprit) {
    const Course course = [&](std::size_t commit) {
      return question.lineage.ancestors(commit)[culprit] ? 85 : 100;
    };
    EXPECT_EQ(named(follow(question, {course, 0.01, 0.01}, culprit)), culprit);
  }
}

TEST(NumberSearch, TakesNumbersOfAnySizeOrSignWithOrWithoutNoise) {
  for (const auto& [before, after] : std::vector<std::pair<double, double>>{
           {1e9, 1e9 + 1e6}, {1e-9, 2e-9}, {1, 5000}, {0, 3}, {-7, 0}, {-2, 1e12}}) {
    const Assessment found = follow(among(20, {false}), {step_at(13, before, after)});
    ASSERT_EQ(named(found), 13) << before << " to " << after;
    EXPECT_NEAR(found.change.value().before, before, (after - before) / 50);
  }
  EXPECT_EQ(follow(among(20), {step_at(13, 0, 0)}).conclusion, Conclusion::no_culprit);
  EXPECT_EQ(follow(among(20), {step_at(13, 7, 7)}).conclusion, Conclusion::no_culprit);
}

TEST(NumberSearch, IsRightAsOftenAsItSaysAmongStuckBootsAndWildTrials) {
  for (const SimulatedNumber& noise : std::vector<SimulatedNumber>{
           {{}, 0.03, 0.03, 0.1}, {{}, 0.02, 0.02, 0.3, 0.7}, {{}, 0.02, 0.02, 0, 0, 0.1}}) {
    int right = 0, covered = 0;
    for (std::size_t culprit = 1; culprit < 21; ++culprit) {
      SimulatedNumber number = noise;
      number.of_candidate = step_at(culprit);
      const Assessment found = follow(among(21), number, culprit);
      if (named(found) != culprit) continue;
      const Change change = found.change.value();
      ++right;
      covered +=
          change.least_after < 0.85 * change.before && 0.85 * change.before < change.most_after;
    }
    EXPECT_GE(right, 19);
    EXPECT_GE(covered, 17);
  }
}

TEST(NumberSearch, NamesNothingWhereTheEndsAreAlike) {
  for (std::size_t seed = 0; seed < 3; ++seed)
    EXPECT_EQ(follow(among(8), {step_at(0), 0.03, 0.02, 0.1}, seed).conclusion,
              Conclusion::no_culprit);
  const Course dip = [](std::size_t candidate) {
    return candidate > 2 && candidate < 6 ? 80 : 100;
  };
  EXPECT_EQ(follow(among(8), {dip, 0.01, 0.01}).conclusion, Conclusion::no_culprit);
}

TEST(NumberSearch, TellsTwoStepsAndADriftFromOneCulprit) {
  const Course twice = [](std::size_t at) { return step_at(11)(at) * step_at(40, 1, 0.9)(at); };
  const Course drift = [](std::size_t at) { return 100 - static_cast<double>(at) / 3; };
  for (std::size_t seed = 0; seed < 5; ++seed) {
    const Assessment found = follow(among(64), {twice, 0.01, 0.01}, seed);
    ASSERT_EQ(found.conclusion, Conclusion::several_steps);
    EXPECT_TRUE(found.steps.at(0).first <= 11 && 11 <= found.steps.at(0).last);
    EXPECT_TRUE(found.steps.at(1).first <= 40 && 40 <= found.steps.at(1).last);
    EXPECT_EQ(follow(among(64), {drift, 0.01, 0.01}, seed).conclusion, Conclusion::drift);
  }
}

TEST(NumberSearch, SmallDifferencesBetweenBuildsDoNotHideTheCulprit) {
  const Course uneven = [](std::size_t at) {
    return step_at(23, 100, 70)(at) + static_cast<double>(at * 7 % 5) / 3;
  };
  EXPECT_EQ(named(follow(among(64), {uneven})), 23);
}

TEST(NumberSearch, GoesRoundSkippedCandidatesAndNamesNoneThatTheyHide) {
  const auto skipping = [](std::size_t culprit, std::set<std::size_t> skipped) {
    return follow(among(16), {step_at(culprit), 0.01, 0.01}, 1, {.skipped = std::move(skipped)});
  };
  EXPECT_EQ(named(skipping(11, {0, 7, 8, 15})), 11);
  EXPECT_EQ(skipping(8, {7, 8}).conclusion, Conclusion::among_skipped);
  EXPECT_EQ(skipping(15, {15}).conclusion, Conclusion::undecided);
}

TEST(NumberSearch, NamesNothingFromOneSideAloneHoweverLittleConfidenceIsAsked) {
  Question question = among(2);
  question.confidence = 0.6;
  EXPECT_EQ(
      follow(question, {step_at(1)}, 1, {.boots = {{1, 1, 0, {85}}}, .skipped = {0}}).conclusion,
      Conclusion::undecided);
}

TEST(NumberSearch, GivesUpOnceOnlySkippedCandidatesCouldTellMore) {
  std::mt19937_64 random(1);
  const SimulatedSearch done = simulate(among(4), {step_at(0), 0.02, 0.02}, random,
                                        {.boots = {{0, 1, 0, {87}}}, .skipped = {0, 1}});
  EXPECT_EQ(done.last.conclusion, Conclusion::undecided);
  EXPECT_LT(done.evidence.boots.size(), 100);
}

TEST(NumberSearch, RepeatsTrialsOnlyWhereTheyAreCheapAndVary) {
  const auto trials_a_boot = [](double within, Costs costs) {
    std::mt19937_64 random(1);
    const SimulatedSearch done =
        simulate(among(32), {step_at(20), 0.01, within}, random, {}, costs);
    double trials = 0;
    for (const BootCounts& boot : done.evidence.boots) trials += static_cast<double>(boot.trials);
    return trials / static_cast<double>(done.evidence.boots.size());
  };
  EXPECT_GT(trials_a_boot(0.15, {120s, 10s}), 5);
  EXPECT_LT(trials_a_boot(0.01, {120s, 10s}), 2);
  EXPECT_LT(trials_a_boot(0.15, {1s, 10s}), 1.5);
}

}  // namespace
}  // namespace krepro
