#include "planners/bisect/model/simulation.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

Assessment search(const Question& question, std::size_t culprit, SimulatedBug bug = {},
                  Evidence evidence = {}) {
  std::mt19937_64 random(culprit);
  return simulate(question, culprit, bug, random, std::move(evidence)).last;
}

std::optional<std::size_t> culprit_of(const Assessment& found) {
  return found.conclusion == Conclusion::culprit ? std::optional(found.suspects.front().candidate)
                                                 : std::nullopt;
}

TEST(Search, FindsEveryCulpritAndEveryFixOfAListOfAnyLength) {
  for (const std::size_t size : {2U, 3U, 17U}) {
    for (std::size_t culprit = 1; culprit < size; ++culprit) {
      EXPECT_EQ(culprit_of(search({Lineage(size)}, culprit)), culprit);
      EXPECT_EQ(culprit_of(search({Lineage(size), true}, culprit)), culprit);
    }
  }
}

TEST(Search, FindsEveryCommitOfAHistoryWithMerges) {
  std::mt19937 random(4);
  Parents parents(1);
  for (std::size_t commit = 1; commit < 30; ++commit)
    parents.push_back(
        {random() % commit, commit - 1 - random() % std::min<std::size_t>(commit, 3)});
  parents.emplace_back(30);
  std::iota(parents.back().begin(), parents.back().end(), 0);
  const Question question{Lineage(parents.size(), parents)};
  const std::function<bool(std::size_t, std::size_t)> holds = [&](std::size_t commit,
                                                                  std::size_t other) {
    return commit == other || std::ranges::any_of(parents[commit], [&](std::size_t parent) {
             return parent >= other && holds(parent, other);
           });
  };
  for (std::size_t culprit = 1; culprit < parents.size(); ++culprit) {
    for (std::size_t commit = 0; commit < parents.size(); ++commit)
      ASSERT_EQ(question.lineage.ancestors(commit)[culprit], holds(commit, culprit));
    EXPECT_EQ(culprit_of(search(question, culprit)), culprit);
  }
}

TEST(Search, IsRightAsOftenAsItSaysWhenHalfTheBootsAreImmune) {
  int right = 0;
  for (std::size_t culprit = 1; culprit < 41; ++culprit)
    right += culprit_of(search({Lineage(41)}, culprit, {0.5, 0.5})) == culprit ? 1 : 0;
  EXPECT_GE(right, 38);
}

TEST(Search, IsRightAsOftenAsItSaysWhenGoodCandidatesFailToo) {
  int right = 0;
  for (std::size_t culprit = 1; culprit < 21; ++culprit)
    right += culprit_of(search({Lineage(21)}, culprit, {0.3, 1, 0.05})) == culprit ? 1 : 0;
  EXPECT_GE(right, 19);
  EXPECT_EQ(search({Lineage(21)}, 10, {0.1, 1, 0.1}).conclusion, Conclusion::no_culprit);
}

TEST(Search, SaysSoWhenTheEndsDoNotDiffer) {
  for (const std::size_t size : {2U, 20U}) {
    EXPECT_EQ(search({Lineage(size)}, 0, {0.4}).conclusion, Conclusion::no_culprit);
    EXPECT_EQ(search({Lineage(size)}, size).conclusion, Conclusion::not_reproduced);
    EXPECT_EQ(search({Lineage(size), true}, size, {0.4}).conclusion, Conclusion::no_culprit);
    EXPECT_EQ(search({Lineage(size), true}, 0).conclusion, Conclusion::not_reproduced);
  }
}

TEST(Search, OneStrayFailureOnAGoodCandidateDoesNotFixTheAnswer) {
  for (const std::size_t stray : {0U, 1U, 15U, 24U})
    EXPECT_EQ(culprit_of(search({Lineage(32)}, 25, {}, {{{stray, 1, 1}}})), 25) << stray;
}

TEST(Search, GoesRoundSkippedCandidatesAndNamesNoneThatTheyHide) {
  EXPECT_EQ(culprit_of(search({Lineage(32)}, 25, {}, {.skipped = {14, 15, 16, 17, 26}})), 25);
  const Assessment hidden = search({Lineage(32)}, 16, {}, {.skipped = {15, 16}});
  EXPECT_EQ(hidden.conclusion, Conclusion::among_skipped);
  EXPECT_THAT(hidden.suspects, SizeIs(3));
  EXPECT_EQ(search({Lineage(3)}, 2, {}, {.skipped = {0, 1, 2}}).conclusion, Conclusion::undecided);
  EXPECT_EQ(culprit_of(search({Lineage(3)}, 2, {}, {.skipped = {2}})), std::nullopt)
      << "nothing ever failed";
}

TEST(Search, StaysLongerInABootTheMoreABootCosts) {
  const auto trials_a_boot = [](Costs costs) {
    std::mt19937_64 random(1);
    const SimulatedSearch done = simulate({Lineage(32)}, 20, {0.2}, random, {}, costs);
    std::size_t trials = 0;
    for (const BootCounts& boot : done.evidence.boots) trials += boot.trials;
    return trials / done.evidence.boots.size();
  };
  EXPECT_GT(trials_a_boot({600s, 1s}), 3 * trials_a_boot({1s, 10s}));
}

}  // namespace
}  // namespace krepro
