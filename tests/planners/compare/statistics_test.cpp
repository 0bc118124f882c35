#include "tests/planners/compare/simulation.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

TEST(CompareStatistics, GiveWelchsIntervalInTheFiguresOwnDirectionAndScale) {
  // Logarithms of 0, 0.1, 0.2 and of -0.7, -0.6, -0.5: an error of 0.0816, and t(4) is 2.776.
  const BySide<std::vector<double>> values = {
      {{1, std::exp(0.1), std::exp(0.2)}, {std::exp(-0.7), std::exp(-0.6), std::exp(-0.5)}}};
  const FigureSamples speed({}, values);
  EXPECT_NEAR(speed.loss(), 1 - std::exp(-0.7), 1e-9);
  EXPECT_NEAR(speed.loss_interval().first, 1 - std::exp(-0.7 + 0.2267), 1e-4);
  EXPECT_NEAR(speed.estimate(kCandidateSide).first, std::exp(-0.6), 1e-9);
  EXPECT_LT(FigureSamples({.better = Better::lower}, values).loss(), 0);
  EXPECT_NEAR(
      FigureSamples({.better = Better::lower, .least_change = 2}, {{{0, 0}, {9, 11}}}).loss(), 10,
      1e-9);
}

TEST(CompareStatistics, ASlowdownNeedsSixBootsASideAndSurvivesAStrayBoot) {
  const auto standing = [](const BySide<std::vector<double>>& values) {
    return FigureSamples({}, values).standing(80, values[0].size());
  };
  EXPECT_EQ(standing({{{100, 101, 99, 100, 100}, {50, 51, 49, 50, 50}}}), Standing::open);
  EXPECT_EQ(standing({{{100, 101, 99, 100, 100, 98}, {50, 51, 49, 50, 50, 52}}}), Standing::worse);
  EXPECT_EQ(standing({{{100, 101, 99, 100, 100}, {92, 93, 91, 92, 92}}}), Standing::cleared);
  EXPECT_EQ(standing({{{100, 40, 160, 100}, {100, 160, 40, 100}}}), Standing::open);
  // No overlap in nine boots a side has a chance of 1 in 48,620, whatever the spread.
  EXPECT_EQ(
      standing({{{100, 101, 99, 100, 98, 97, 96, 95, 99}, {69, 70, 71, 69, 70, 72, 68, 70, 0.01}}}),
      Standing::worse);
}

TEST(CompareStatistics, ANoisyFigureThatLooksAThirdWorseGetsMoreBoots) {
  const std::vector<double> baseline = {10, 40, 20, 60, 15, 30, 50, 12};
  EXPECT_EQ(FigureSamples({}, {{baseline, {30, 7, 36, 9, 24, 12, 6, 18}}}).standing(40, 8),
            Standing::open);
  EXPECT_EQ(FigureSamples({}, {{baseline, {45, 11, 54, 14, 36, 18, 9, 27}}}).standing(40, 8),
            Standing::cleared);
}

TEST(CompareStatistics, AMachineThatDriftsHidesNoLoss) {
  // Ten rounds in which it grew four times as fast.
  BySide<std::vector<double>> values = {
      {{11, 14, 12, 20, 27, 30, 41, 46, 45, 43}, {8, 9, 8, 12, 17, 19, 28, 27, 28, 28}}};
  const FigureSamples paired({}, values);
  EXPECT_EQ(paired.standing(40, 10), Standing::worse);
  EXPECT_GT(paired.loss_interval().first, 0.3);
  // Two rounds in which the load changed between the sides only call for more.
  values[kBaselineSide][0] = 7;
  values[kCandidateSide][2] = 18;
  EXPECT_EQ(FigureSamples({}, values).standing(40, 10), Standing::open);

  const Noise drifting{.spread = 0.05, .drift = 0.25};
  EXPECT_GE(simulate_comparisons(drifting, {0.35}, 20).verdicts[CompareVerdict::worse], 16);
}

TEST(CompareStatistics, ASymptomNeedsMoreBootsTheMilderItIsAndAGraveOneIsNeverCleared) {
  const auto standing = [](std::size_t baseline, std::size_t candidate, std::size_t boots,
                           bool is_grave) {
    return weigh_symptom({{{baseline, boots}, {candidate, boots}}}, is_grave, boots);
  };
  EXPECT_EQ(standing(0, 4, 4, true), Standing::worse);
  EXPECT_EQ(standing(0, 5, 5, false), Standing::open);
  EXPECT_EQ(standing(0, 6, 6, false), Standing::worse);
  EXPECT_EQ(standing(0, 1, 4, false), Standing::cleared);
  EXPECT_EQ(standing(0, 1, 4, true), Standing::open);
  EXPECT_EQ(standing(0, 1, 20, true), Standing::suspected);
  EXPECT_EQ(standing(4, 4, 4, true), Standing::cleared);
}

TEST(CompareStatistics, AKernelIsNoWorseThanItselfUnderEveryKindOfNoise) {
  SimulatedRuns seen = simulate_comparisons({0.05, true, 0.1, 0.02, 10}, {}, 200);
  EXPECT_LE(seen.verdicts[CompareVerdict::worse], 10);
  EXPECT_GE(seen.verdicts[CompareVerdict::no_worse], 180);
}

TEST(CompareStatistics, AQuietPairTakesUnderAnHour) {
  EXPECT_LE(simulate_comparisons({}, {}, 40).minutes.at(37), 60);
}

TEST(CompareStatistics, TheSmallestLossThatItClaimsToSeeIsSeldomCleared) {
  for (const double spread : {0.02, 0.2}) {
    const CompareState healthy = ComparisonSimulator({spread}, {}, 1).run().state;
    std::vector<double> visible;
    for (const FigureResult& each : healthy.figures) {
      if (each.tested.test == "sweep")
        visible.push_back(each.samples->smallest_visible_loss(healthy.figures_compared));
    }
    std::ranges::sort(visible);
    SimulatedRuns seen = simulate_comparisons({spread}, {visible.at(visible.size() / 2)}, 40);
    EXPECT_LE(seen.verdicts[CompareVerdict::no_worse], 8) << spread;
  }
}

}  // namespace
}  // namespace krepro
