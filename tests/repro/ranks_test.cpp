// allreduce and graph as a vendor starts them, on loopback with the stand-ins.
#include "tests/support/ranks.hpp"

#include "repro/ranks/rendezvous.hpp"

namespace krepro {
namespace {

/// "outcome at stage by rank: error"
std::string gist(const Json& trial) {
  return trial.at("outcome").get<std::string>() + " at " + trial.at("stage").get<std::string>() +
         " by " + trial.value("cause_rank", Json()).dump() + ": " +
         trial.at("error").get<std::string>();
}

/// Rank 1 of three has the fault. Every rank must tell the same story.
Json with_fault(const std::string& fault, int exit_code,
                const std::vector<std::string>& words = quick("allreduce")) {
  Ranks ranks(words, 3);
  ranks.start();
  ranks.start({{"STAND_IN_FAULT", fault}});
  ranks.start();
  for (std::size_t rank = 0; rank < 3; ++rank) {
    EXPECT_EQ(ranks.exit_code(rank), exit_code) << fault;
    EXPECT_EQ(gist(ranks.trial(rank)), gist(ranks.trial(1))) << fault;
  }
  return ranks.trial(1);
}

TEST(AllReduce, PassesOnTwoToEightRanksAndKeepsEachOnesLogs) {
  for (const std::size_t count : {2U, 8U}) {
    Ranks ranks(quick("allreduce", {"--trials=2"}), count);
    const Json trial = ranks.start_rest().trial(count - 1, 0, 1);
    for (std::size_t rank = 0; rank < count; ++rank) EXPECT_EQ(ranks.exit_code(rank), 0) << trial;
    EXPECT_EQ(trial.at("nccl").at("version"), "2.30.7");
    EXPECT_EQ(trial.at("nccl").at("transport"), "Socket");
    EXPECT_GT(trial.at("measured"), 0);
    EXPECT_THAT(read_file(ranks.logs() / "allreduce-rank1-trial2.log"),
                HasSubstr("NCCL INFO Channel"));
    EXPECT_THAT(read_file(ranks.logs() / "allreduce-rank1-trial2-topology.xml"),
                HasSubstr("<system"));
  }
}

TEST(AllReduce, TheCauseIsNotTheRankWhosePipeBrokeFirst) {
  const Json trial = with_fault("refusal", 1);
  EXPECT_EQ(gist(trial), "fail at first-collective by 1: EINVAL");
  EXPECT_EQ(trial.at("call"), "ibv_create_cq");
  EXPECT_THAT(trial.at("nccl").at("first_warning"), HasSubstr("Invalid argument"));
  EXPECT_THAT(trial.at("other_ranks").dump(), HasSubstr("rank 0, as a consequence"));
}

TEST(AllReduce, ARankThatCrashesFailsButOneThatIsKilledDoesNot) {
  EXPECT_EQ(gist(with_fault("crash", 1)), "crash at first-collective by 1: SIGSEGV");
  EXPECT_EQ(gist(with_fault("killed", 125)), "error at first-collective by 1: SIGKILL");
}

TEST(AllReduce, ALinkTooSlowForTenSumsWithinTheTimeoutIsNoHang) {
  EXPECT_GT(with_fault("slow", 0, quick("allreduce", {"--timeout=5"})).at("measured"), 0);
}

TEST(AllReduce, NorIsOneTooSlowForASingleSumOfTheSizeAskedFor) {
  const Json trial =
      with_fault("slow-link", 0, quick("allreduce", {"--timeout=8", "--bandwidth-size=2M"}));
  EXPECT_GT(trial.value("measured", 0.0), 0);
}

TEST(AllReduce, OneWrongValueOnOneRankFails) {
  EXPECT_THAT(with_fault("wrong-sum", 1).at("detail"), HasSubstr("value 10239 is"));
}

TEST(AllReduce, CudaThatDoesNotStartAccusesNoKernel) {
  const Json trial = with_fault("cuda-init", 125);
  EXPECT_EQ(gist(trial), "error at cuda-init by 1: ");
  EXPECT_THAT(trial.at("detail"), HasSubstr("cudaErrorMemoryAllocation"));
  EXPECT_EQ(gist(with_fault("driver-mismatch", 125)), "error at cuda-init by 1: ");
}

TEST(AllReduce, CudaOutOfMemoryInsideNcclIsNamedAndOnAGpusOwnMemoryAccusesNoKernel) {
  EXPECT_EQ(gist(with_fault("full", 1)), "fail at communicator by 1: cudaErrorMemoryAllocation");
  EXPECT_THAT(with_fault("discrete-and-full", 125).at("detail"), HasSubstr("own memory is full"));
}

TEST(AllReduce, ADriverTooOldForCuda13GetsTheRuntimeOf12) {
  Ranks ranks(quick("allreduce"));
  ranks.logs().write("libcudart.so.12", read_file(kStandIns / "libcudart.so.13"));
  ranks.start_rest({{"STAND_IN_FAULT", "driver-570"},
                    {"LD_LIBRARY_PATH", kStandIns.string() + ':' + ranks.logs().path().string()}});
  EXPECT_EQ(ranks.trial(0).at("outcome"), "pass") << ranks.trial(0);
}

TEST(AllReduce, AHostWithOnlyPipsWheelsUsesTheirRuntime) {
  for (const char* runtime : {"cuda_runtime/lib/libcudart.so.12", "cu13/lib/libcudart.so.13"}) {
    Ranks ranks(quick("allreduce", {"--nccl=~/env"}));
    const std::string packages = "env/lib/python3.12/site-packages/nvidia/";
    ranks.logs().write(packages + "nccl/lib/libnccl.so.2", read_file(kStandIns / "libnccl.so.2"));
    ranks.logs().write(packages + runtime, read_file(kStandIns / "libcudart.so.13"));
    EXPECT_EQ(ranks.start_rest({{"LD_LIBRARY_PATH", ""}}).trial(0).at("outcome"), "pass")
        << runtime;
  }
}

TEST(AllReduce, AUsersNonBlockingCommunicatorIsNoFailure) {
  EXPECT_EQ(Ranks(quick("allreduce")).start_rest({{"NCCL_COMM_BLOCKING", "0"}}).exit_code(0), 0);
}

TEST(AllReduce, AnInheritedRequestForSocketsIsRecordedAsTheUsers) {
  for (const auto& [name, value] : {std::pair{"NCCL_IB_DISABLE", "1"}, {"NCCL_NET", "Socket"}}) {
    Ranks ranks({"allreduce", "--size=4K", "--bandwidth-size=0"});
    const Json use = ranks.start_rest({{name, value}}).trial(0).at("nccl");
    EXPECT_EQ(use.at("transport"), "Socket");
    const Json setting = {{"name", name}, {"value", value}, {"from_user", true}};
    EXPECT_THAT(use.at("settings").dump(), HasSubstr(setting.dump()));
  }
}

TEST(AllReduce, OfRanksThatHangTheCauseIsTheOneStuckInTheKernel) {
  const Json trial = with_fault("stuck", 1, quick("allreduce", {"--timeout=3"}));
  EXPECT_EQ(gist(trial), "hang at first-collective by 1: ");
  EXPECT_THAT(trial.at("detail"), HasSubstr("stuck in the kernel"));
}

TEST(AllReduce, OrElseTheOneThatGotLeastFar) {
  EXPECT_EQ(gist(with_fault("hang-in-init", 1, quick("allreduce", {"--timeout=3"}))),
            "hang at communicator by 1: ");
}

TEST(AllReduce, AndWhereNoneStandsOutNoneIsNamed) {
  EXPECT_EQ(gist(with_fault("hang", 1, quick("allreduce", {"--timeout=3"}))),
            "hang at first-collective by null: ");
}

TEST(AllReduce, ARankWhoseProgramIsKilledTakesItsWorkerAndIsNoFailure) {
  for (const std::size_t victim : {0U, 1U}) {
    Ranks ranks(quick("allreduce"));
    const std::array pids = {ranks.start({{"STAND_IN_FAULT", "hang"}}).pid(),
                             ranks.start({{"STAND_IN_FAULT", "hang"}}).pid()};
    ASSERT_TRUE(eventually([&] { return !children_of(pids[victim]).empty(); }));
    const pid_t worker = children_of(pids[victim]).front();
    kill(pids[victim], SIGKILL);
    EXPECT_EQ(gist(ranks.trial(1 - victim)), "error at lost by " + std::to_string(victim) + ": ");
    EXPECT_TRUE(eventually([&] { return !is_running(worker); }));
  }
}

TEST(AllReduce, SocketsThatWereNotAskedForAreAnError) {
  const std::vector<std::string> rdma = {"allreduce", "--size=4K", "--bandwidth-size=0"};
  Ranks fallback(rdma);
  fallback.start_rest({{"NCCL_IB_HCA", "absent"}, {"STAND_IN_FAULT", "sockets"}});
  EXPECT_THAT(fallback.trial(0).at("detail"), HasSubstr("fell back to sockets"));
  EXPECT_EQ(fallback.exit_code(1), 125);

  Ranks asked(rdma);
  asked.logs().write(".nccl.conf", "# mine\r\nNCCL_IB_DISABLE=1\r\nNCCL_DEBUG=WARN\r\n");
  EXPECT_EQ(asked.start_rest().exit_code(0), 0);
  EXPECT_THAT(asked.trial(0).at("nccl").dump(),
              HasSubstr(R"("name":"NCCL_IB_DISABLE","value":"1","from_user":true)"));
}

TEST(AllReduce, RanksWithDifferentNcclsRunNothing) {
  Ranks ranks(quick("allreduce"));
  ranks.logs().write("my [env]/lib/python3.12/site-packages/nvidia/nccl/lib/libnccl.so.2",
                     read_file(kStandIns / "libnccl.so.2") + "22809");
  ranks.start({}, {"--nccl=~/my [env]"});
  EXPECT_THAT(ranks.start_rest().trial(0).at("detail"),
              AllOf(HasSubstr("2.28.9"), HasSubstr("2.30.7")));
  EXPECT_EQ(ranks.exit_code(1), 125);
}

TEST(AllReduce, AnNcclThatWasNamedIsNeverReplacedByTheSystems) {
  for (const char* name :
       {"--nccl=/absent/libnccl.so.2", "--nccl=/usr/share", "--nccl=python-absent"}) {
    EXPECT_THAT(gist(Ranks(quick("allreduce", {name})).start_rest().trial(0)),
                HasSubstr("error at load-nccl"))
        << name;
  }
}

TEST(Graph, PassesColdAndWarm) {
  Ranks ranks(quick("graph"));
  EXPECT_EQ(ranks.start_rest().exit_code(0), 0);
  EXPECT_EQ(gist(ranks.trial(1, 1)), "pass at replay by null: ");
}

TEST(Graph, ConnectsInsideTheCaptureOnlyWhenCold) {
  Ranks ranks(quick("graph"));
  ranks.start_rest({{"STAND_IN_FAULT", "refusal"}, {"STAND_IN_FAULT_RANK", "1"}});
  EXPECT_EQ(gist(ranks.trial(0, 0)), "fail at capture by 1: EINVAL");
  EXPECT_EQ(gist(ranks.trial(0, 1)), "fail at first-collective by 1: EINVAL");
}

TEST(Graph, NamesTheStageThatFailed) {
  for (const auto& [fault, stage] : {std::pair{"capture", "capture"},
                                     {"instantiate", "instantiate"},
                                     {"replays-once", "replay"}}) {
    const Json trial = Ranks(quick("graph")).start_rest({{"STAND_IN_FAULT", fault}}).trial(0);
    EXPECT_THAT(gist(trial), HasSubstr(std::string("fail at ") + stage));
  }
}

TEST(Joining, SaysWhichRankIsMissingOrDiffers) {
  Ranks alone(quick("allreduce", {"--timeout=1"}));
  alone.start();
  EXPECT_THAT(alone.trial(0).at("detail"), HasSubstr("rank 1 did not reach 127.0.0.1"));

  Ranks unlike(quick("allreduce"));
  unlike.start({}, {"--size=8K"});
  unlike.start_rest();
  for (const std::size_t rank : {0U, 1U})
    EXPECT_THAT(unlike.trial(rank).at("detail"), HasSubstr("the same options"));

  Ranks twice(quick("allreduce"), 3);
  twice.start();
  twice.start();
  twice.start({}, {"--rank=1"});
  EXPECT_THAT(twice.trial(0).at("detail"), HasSubstr("two programs were started as rank 1"));
}

TEST(Joining, AStrayConnectionIsIgnored) {
  Ranks ranks(quick("allreduce"));
  ranks.start();
  const repro::Addresses address = repro::resolve("127.0.0.1", ranks.port());
  ASSERT_TRUE(eventually([&] {
    const repro::Fd stray = repro::tcp_socket(*address);
    return connect(stray.get(), address->ai_addr, address->ai_addrlen) == 0 &&
           write(stray.get(), "GET / HTTP/1.0\r\n", 16) > 0;
  }));
  EXPECT_EQ(ranks.start_rest().exit_code(0), 0);
}

TEST(Joining, ACallerWithoutTheRunsTokenIsNoRankAndSpoilsNothing) {
  Ranks ranks(quick("allreduce"));
  ranks.start({{"KREPRO_TOKEN", "ours"}});
  ranks.start({{"KREPRO_TOKEN", "theirs"}});
  ASSERT_THAT(ranks.trial(1).at("detail"), HasSubstr("belongs to another run"));
  ranks.start({}, {"--rank=1", "--size=8K"});
  ASSERT_THAT(ranks.trial(2).at("detail"), HasSubstr("belongs to another run"));
  ranks.start({{"KREPRO_TOKEN", "ours"}}, {"--rank=1"});
  EXPECT_EQ(ranks.exit_code(0) + ranks.exit_code(3), 0);
}

TEST(Joining, OneRankIsRefusedSinceItRegistersNothing) {
  const Finished finished = run_command({{kPrograms / "allreduce"}, {{"WORLD_SIZE", "1"}}}, 1min);
  EXPECT_EQ(exit_code(finished), 125);
  EXPECT_THAT(finished.errors, HasSubstr("--ranks"));
}

TEST(GpuTest, PassesWithTheStandInsAndFailsOnAWrongSum) {
  const TempDir logs;
  Command script{{KREPRO_BUILD_DIR "/gpu-test/run"},
                 {{"LD_LIBRARY_PATH", kStandIns}, {"OUT", logs.path()}}};
  const auto hung = 280s;  // with the sanitizers, a healthy run takes about 100 s
  const Finished healthy = run_command(script, hung);
  EXPECT_TRUE(healthy.succeeded()) << healthy.output;
  script.environment["STAND_IN_FAULT"] = "wrong-sum";
  EXPECT_EQ(exit_code(run_command(script, hung)), 1);
}

}  // namespace
}  // namespace krepro
