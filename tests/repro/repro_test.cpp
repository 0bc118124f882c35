#include <csignal>
#include <random>

#include "base/json.hpp"
#include "repro/harness/refusal.hpp"
#include "repro/harness/report.hpp"
#include "repro/memory/buffer.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

constexpr const char* kReproducer = KREPRO_BUILD_DIR "/libexec/krepro/reg-mr";

TEST(Reproducer, AMistakeIsCouldNotRunSoThatItAccusesNoKernel) {
  for (const char* mistake : {"--trials=0", "--buffer=hold", "--buffer=", "--size=2G",
                              "--size=1.5M", "--floor=nan", "--pressure=lots", "--what", "stray"}) {
    const Finished finished = run_command({{kReproducer, mistake}}, 1min);
    EXPECT_EQ(exit_code(finished), 125) << mistake;
    EXPECT_THAT(finished.errors, HasSubstr("--help")) << mistake;
  }
}

TEST(Reproducer, WithNoSuchDeviceItsJsonSaysSo) {
  const Finished finished = run_command({{kReproducer, "--json", "--device=absent"}}, 1min);
  const Json trial = parse_json(finished.output).at("batches").at(1).at("trials").at(0);
  EXPECT_EQ(exit_code(finished), 125);
  EXPECT_EQ(trial.at("outcome"), "error");
  EXPECT_EQ(trial.at("stage"), "device");
}

TEST(Reproducer, AnyTextGivesValidJson) {
  EXPECT_EQ(parse_json(repro::JsonObject().text("k", "\"\\\n\xff").str()).at("k"), "\"\\\n\u00ff");
  EXPECT_EQ(parse_json(repro::to_json("\u2588 \U0001f600")), "\u2588 \U0001f600");
  std::mt19937 random(7);
  for (int round = 0; round < 20000; ++round) {
    std::string bytes(random() % 6, '\0');
    for (char& byte : bytes)
      byte = static_cast<char>(random() % 2 == 0 ? 0x80 + random() % 64 : random());
    ASSERT_NO_THROW(parse_json(repro::to_json(bytes))) << round;
  }
}

TEST(Reproducer, HoldsMoreMemoryThanTheSoftLimitOnFilesHasPipesFor) {
  const auto hold_under_a_low_limit = [] {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = 16;
    setrlimit(RLIMIT_NOFILE, &files);
    const repro::Buffer buffer(repro::Kind::held, 16 * repro::kMiB);
    _exit(0);
  };
  EXPECT_EXIT(hold_under_a_low_limit(), testing::ExitedWithCode(0), "");
}

TEST(Ballast, IsTheOomKillersFirstChoiceAndDiesWithItsParent) {
  Child reproducer({{kReproducer, "--steps", "--device=absent"}});
  ASSERT_TRUE(reproducer.read_line(after(1min)));
  const pid_t ballast = children_of(reproducer.pid()).at(0);
  const std::string score = "/proc/" + std::to_string(ballast) + "/oom_score_adj";
  EXPECT_TRUE(eventually([&] { return read_file(score) == "1000\n"; }));
  kill(ballast, SIGSTOP);  // so that it cannot simply notice its socket closing
  kill(reproducer.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_running(ballast); }));
}

TEST(Reproducer, ANicWithNoPeerMemoryAccusesNoKernel) {
  const auto outcome = [](repro::Kind kind, int error_number) {
    repro::Trial trial{.outcome = repro::Outcome::fail, .error_number = error_number};
    repro::excuse_device(trial, kind, "mlx5_0");
    return trial.outcome;
  };
  EXPECT_EQ(outcome(repro::Kind::cuda_malloc, EFAULT), repro::Outcome::error);
  EXPECT_EQ(outcome(repro::Kind::cuda_malloc, ENOMEM), repro::Outcome::fail);
  EXPECT_EQ(outcome(repro::Kind::cuda_host_alloc, EFAULT), repro::Outcome::fail);
  EXPECT_EQ(outcome(repro::Kind::plain, EOPNOTSUPP), repro::Outcome::unsupported);
}

TEST(Ballast, ItsLevelHoldsOnlyWhileBuffersStillComeFromCma) {
  const auto with_free = [](std::int64_t outside_mib, std::int64_t cma_mib) {
    return repro::Memory{.free = (outside_mib + cma_mib) * repro::kMiB,
                         .cma_free = cma_mib * repro::kMiB};
  };
  const repro::Level fresh{repro::Reached::cma, with_free(300, 300)};
  EXPECT_TRUE(fresh.holds(with_free(250, 250), 0));
  EXPECT_FALSE(fresh.holds(with_free(280, 250), 0)) << "CMA is under half again";
  const repro::Level used{repro::Reached::cma, with_free(2000, 300)};
  EXPECT_TRUE(used.holds(with_free(1990, 200), 0));
  EXPECT_FALSE(used.holds(with_free(2050, 300), 0)) << "other pages were freed";
  EXPECT_FALSE(used.holds(with_free(2000, 0), 0)) << "CMA ran out";
}

/// Plays the steps on a machine of `total` GiB with `cma` GiB of CMA, and returns the GiB held.
double committed_on(double total, double cma, double floor) {
  const auto bytes = [](double gib) { return static_cast<std::int64_t>(gib * repro::kGiB); };
  repro::Memory memory{bytes(total), bytes(total - 5), 0, bytes(cma), bytes(total - 5)};
  std::int64_t held = 0;
  while (const std::int64_t step = repro::next_commit(memory, held, bytes(floor))) {
    EXPECT_LE(step, repro::kGiB);
    held += step;
    memory.free = memory.available -= step;
  }
  return static_cast<double>(held) / repro::kGiB;
}

TEST(CommittedMemory, StopsAtTheNearestOfItsThreeLimits) {
  EXPECT_EQ(committed_on(122, 0, 10), 100);
  EXPECT_EQ(committed_on(122, 9.5, 10), 117 - 9.5 - 8);
  EXPECT_EQ(committed_on(122, 0, 30), 87);
  EXPECT_EQ(committed_on(12, 0, 1), 0);
}

TEST(CommittedMemory, IsLetGoWhenMemoryOutsideCmaRunsShortOrStalls) {
  const repro::Memory memory{.cma_free = 9 * repro::kGiB, .available = 14 * repro::kGiB};
  EXPECT_FALSE(repro::must_release(memory, 1));
  EXPECT_TRUE(repro::must_release(memory, 25));
  EXPECT_TRUE(repro::must_release({.cma_free = 9 * repro::kGiB, .available = 12 * repro::kGiB}, 0));
}

TEST(Ballast, APassIsWithdrawnOnceItHasDied) {
  repro::Pressure pressure(99);  // already under that floor, so nothing is filled
  const repro::PressureState state = pressure.apply(kGiB, [] {});
  repro::Trial trial;
  ASSERT_EQ(state.reached, repro::Reached::floor);
  const pid_t ballast = children_of(getpid()).at(0);
  kill(ballast, SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_running(ballast); }));
  repro::confirm_pressure(trial, pressure, state);
  EXPECT_EQ(trial.outcome, repro::Outcome::error);
  EXPECT_EQ(trial.detail, "the ballast process died");
  EXPECT_EQ(pressure.apply(kGiB, [] {}).reached, repro::Reached::nothing);
}

}  // namespace
}  // namespace krepro
