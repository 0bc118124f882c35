#include <csignal>

#include "base/json.hpp"
#include "repro/buffer.hpp"
#include "repro/report.hpp"
#include "tests/support/support.hpp"

#if __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>
#endif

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

#if __has_include(<cuda_runtime_api.h>)
/// A function's type with each enum as the int that the ABI passes.
template <typename Type>
using AsPassed =
    std::conditional_t<std::is_enum_v<Type> && sizeof(std::conditional_t<std::is_enum_v<Type>, Type,
                                                                         char>) == sizeof(int),
                       int, Type>;
template <typename Result, typename... Arguments>
auto as_passed(Result (*)(Arguments...)) -> AsPassed<Result> (*)(AsPassed<Arguments>...);

#define EXPECT_DECLARED_RIGHT(name) \
  EXPECT_TRUE((std::is_same_v<decltype(repro::Cuda::name), decltype(as_passed(&::name))>))

TEST(Cuda, OurDeclarationsMatchTheRealHeader) {
  EXPECT_DECLARED_RIGHT(cudaGetErrorName);
  EXPECT_DECLARED_RIGHT(cudaDriverGetVersion);
  EXPECT_DECLARED_RIGHT(cudaGetDeviceCount);
  EXPECT_DECLARED_RIGHT(cudaSetDevice);
  EXPECT_DECLARED_RIGHT(cudaDeviceGetAttribute);
  EXPECT_DECLARED_RIGHT(cudaHostAlloc);
  EXPECT_DECLARED_RIGHT(cudaFreeHost);
  EXPECT_DECLARED_RIGHT(cudaHostRegister);
  EXPECT_DECLARED_RIGHT(cudaHostUnregister);
  EXPECT_DECLARED_RIGHT(cudaMalloc);
  EXPECT_DECLARED_RIGHT(cudaFree);
  EXPECT_EQ(repro::Cuda::kErrorInsufficientDriver, cudaErrorInsufficientDriver);
  EXPECT_EQ(repro::Cuda::kErrorNoDevice, cudaErrorNoDevice);
  EXPECT_EQ(repro::Cuda::kAttributeGpuDirectRdma, cudaDevAttrGPUDirectRDMASupported);
  EXPECT_EQ(repro::Cuda::kHostAllocMapped, cudaHostAllocMapped);
  EXPECT_EQ(repro::Cuda::kHostRegisterMapped, cudaHostRegisterMapped);
}
#else
TEST(Cuda, OurDeclarationsMatchTheRealHeader) { GTEST_SKIP() << "there is no cuda_runtime_api.h"; }
#endif

}  // namespace
}  // namespace krepro
