// Whole runs over ssh. The suite Pair runs in CI, and the others in ./dev soak.
#include <fmt/format.h>

#include <csignal>

#include "tests/pair/pair.hpp"

namespace krepro {
namespace {

using testing::StartsWith;

TEST(PairSoak, RefusesBeforeChangingAnythingAndCanTestWithNoReboot) {
  const Pair pair(1);
  const auto refusal = [&](const std::string& axes, const std::string& ssh = "") {
    const Finished finished = run_command(pair.run(pair.matrix(axes, ssh)), 20min);
    EXPECT_EQ(exit_code(finished), 2) << finished.errors;
    return finished.errors;
  };
  const std::string ssh_config = pair.home() / "ssh_config";
  const auto check = [&] {
    return parse_json(
        run_command(pair.krepro({"check", "spark1", "--json", "--ssh-config", ssh_config}), 10min)
            .output);
  };
  const Json healthy = check().at("nodes").at(0);
  EXPECT_EQ(healthy.at("kho").at("state"), "off");
  EXPECT_EQ(healthy.at("next_boot").at("release"), pair.good);
  EXPECT_EQ(healthy.at("next_boot").at("inferred"), true);
  EXPECT_THAT(healthy.at("next_boot").at("arguments"),
              HasSubstr("kho=off pci=pcie_bus_safe norandmaps quiet splash"));
  EXPECT_THAT(healthy.at("packages").at("held"), SizeIs(3));
  EXPECT_EQ(healthy.at("packages").at("has_module").at(pair.good), true);
  EXPECT_THAT(healthy.at("ports").at(0).at("addresses"), SizeIs(1));
  pair.as_root("echo NCCL_IB_GID_INDEX=9 >/etc/nccl.conf");
  EXPECT_EQ(check().at("findings").at(0).at("id"), "gid-empty");
  pair.as_root("rm /etc/nccl.conf");
  const std::string initrd = "/boot/initrd.img-" + pair.good;
  pair.as_root(
      fmt::format("mv {0} /root/initrd && gzip </root/initrd | head -c 99999 >{0}", initrd));
  EXPECT_THAT(check().at("findings").at(0).at("evidence"), HasSubstr("has a damaged initrd"));
  pair.as_root("mv /root/initrd " + initrd);
  EXPECT_THAT(dump_json(check().at("findings")), Not(HasSubstr("next-boot-unsound")));

  const std::string deb = "linux-image-" + pair.good + "_1018.18.deb";
  pair.home().write(deb, pair.as_root("cat /srv/apt/" + deb));
  EXPECT_THAT(refusal(fmt::format("kernel = ['{}', '{}x']", deb, pair.bad)),
              AllOf(HasSubstr("would overwrite"), HasSubstr("nearest name is '" + pair.bad)));
  EXPECT_THAT(refusal(fmt::format("kernel = '{}'\ndriver = '595.99.02'", pair.bad)),
              HasSubstr("allow_home_without_gpu"));

  pair.as_root(
      R"(printf '#!/bin/sh\n[ -e /home/owner/stopped ] || echo 42, vllm\n' | install /dev/stdin /usr/bin/nvidia-smi)");
  EXPECT_THAT(refusal("cmdline = '-kho'"),
              HasSubstr("a workload is using the GPU (process 42, vllm)"));
  EXPECT_THAT(refusal("cmdline = '-kho'", "before = 'true'\nafter = 'touch restarted'"),
              HasSubstr("using the GPU"));
  EXPECT_THAT(list_directory(pair.home() / "krepro"), IsEmpty());
  const fs::path with_before = pair.home().write("before.toml", pair.matrix("", "before = 'true'"));
  EXPECT_THAT(run_command(pair.krepro({"run", with_before, "--plan"}), 10min).output,
              HasSubstr("Caution: process 42, vllm is using the GPU"));

  pair.as_root(
      "for each in /home/owner/.cache/krepro/copies/*/krepro-helper; do echo >>$each; done");
  Child tampered(pair.krepro({"setup", "spark1", "--yes", "--ssh-config", ssh_config}));
  tampered.send("owner\n");
  EXPECT_EQ(tampered.wait(after(10min)).value().code, 2);
  EXPECT_THAT(tampered.errors(), HasSubstr("is not the program that krepro copied"));
  pair.as_root("truncate -s -1 /home/owner/.cache/krepro/copies/*/krepro-helper");

  Child again(pair.krepro({"setup", "spark1,spark1", "--yes", "--ssh-config", ssh_config}));
  again.send("owner\n");
  EXPECT_TRUE(again.wait(after(10min)).value().succeeded()) << again.errors();
  EXPECT_THAT(again.output(),
              AllOf(StartsWith("Next: "), HasSubstr("krepro run --nodes spark1 --ssh-config ")));

  Child remove(pair.krepro({"setup", "spark1", "--remove", "--ssh-config", ssh_config}));
  remove.send("owner\n");
  EXPECT_TRUE(remove.wait(after(10min)).value().succeeded()) << remove.errors();
  EXPECT_THAT(refusal("cmdline = '-kho'"), HasSubstr("krepro setup spark1"));
  pair.as_root("rm /home/owner/restarted; sed -i '1i echo welcome' /home/owner/.bashrc");
  const Finished as_it_is = run_command(
      pair.run(pair.matrix("", "before = 'touch stopped'\nafter = 'rm stopped'")), 20min);
  EXPECT_THAT(outcomes(as_it_is), ElementsAre(StartsWith("pass")));
  Child stopped(pair.run(pair.matrix("", "before = 'touch stopped'\nafter = 'rm stopped'") +
                         "[[test]]\ncommand = 'touch /tmp/now; sleep 999'"));
  pair.await_file("/tmp/now");
  kill(stopped.pid(), SIGINT);
  EXPECT_EQ(stopped.wait(after(10min)).value().signal, SIGINT);
  pair.as_root("test ! -e /home/owner/stopped && rm /tmp/now");
  Child killed(pair.krepro({"resume", "--yes"}));
  pair.await_file("/tmp/now");
  kill(-killed.pid(), SIGKILL);
  pair.as_root("test -e /home/owner/stopped");
  EXPECT_EQ(exit_code(run_command(pair.krepro({"restore", "--yes"}), 10min)), 0);
  EXPECT_EQ(pair.as_root("ls /home/owner /etc/sudoers.d | grep -e stopped -e krepro; true"), "");
  pair.expect_as_found();
}

TEST(PairSoak, AControllerOnOneOfThemProvesTheKernelOnTheOtherAndRebootsItself) {
  const Pair pair(2);
  pair.install_on_first_node();
  const Finished started = pair.try_as("owner", 0,
                                       fmt::format(R"(printf '[fabric]\nsize = "1M"' >m.toml
      bin/krepro run m.toml --nodes local,spark2 --kernel {} --cmdline=-kho --tests reg-mr,fabric --trials 1 --yes)",
                                                   pair.bad));
  ASSERT_THAT(started.errors, AllOf(HasSubstr("proving the kernel on spark2"),
                                    HasSubstr("This machine reboots now")));
  const Finished finished = pair.await_own_run();
  EXPECT_THAT(outcomes(finished),
              ElementsAre(StartsWith("fail: ibv_reg_mr_iova2 fails with ENOMEM in 2 of 2")));
  EXPECT_THAT(parse_json(finished.output).at("summary"), HasSubstr("Raw RDMA is healthy"));
  EXPECT_THAT(pair.try_as("owner", 0, "bin/krepro status -f").output,
              AllOf(HasSubstr("is over. FAIL"), HasSubstr("spark2: home")));
  pair.expect_as_found();
}

TEST(PairSoak, KernelsByDriversByNcclsFindTheRegressionInFourTrialBoots) {
  const Pair pair(2);
  const TempDir index;
  const std::string matrix = fmt::format(R"(nodes = ["spark1", "spark2"]
tests = ["reg-mr", "allreduce"]
[matrix]
kernel = ["{}", "{}"]
cmdline = "-kho"
driver = ["580.178.04", "580.173.02"]
nccl = ["2.28.9", "2.30.7"]
[reg-mr]
trials = 2
[nccl]
trials = 1
bandwidth_size = 0
[ssh]
config = "ssh_config"
before = "echo before >>hooks"
after = "echo after >>hooks")",
                                         pair.good, pair.bad);
  Command command = pair.run(matrix);
  command.environment.insert(
      {{"PIP_INDEX_URL", make_nccl_index(index, {{"2.28.9", 22809}, {"2.30.7", 23007}})},
       {"XDG_CACHE_HOME", index.path()}});
  pair.as_root(
      R"(printf '#!/bin/sh\n{ id -u; uname -r; } | gzip >nvidia-bug-report.log.gz\n' | install /dev/stdin /usr/bin/nvidia-bug-report.sh)");
  const Finished finished = run_command(command, 1h);
  ASSERT_THAT(outcomes(finished), SizeIs(8));
  const Json json = parse_json(finished.output);
  for (const Json& cell : json.at("cells")) {
    EXPECT_EQ(cell.at("verdict"), cell.at("kernel") == pair.bad ? "fail" : "pass")
        << cell.at("reason");
    for (const Json& node : cell.at("nodes")) {
      EXPECT_EQ((Json{node.at("release"), node.at("driver"), node.at("nccl")}),
                (Json{cell.at("kernel"), cell.at("driver"), cell.at("nccl")}));
    }
    // Home's own driver goes first.
    EXPECT_EQ(cell.at("visits").at(0) < 2, cell.at("driver") == "580.173.02");
  }
  const fs::path bug_report =
      fs::path(json.at("run").get<std::string>()) / "visits/1/node-0/nvidia-bug-report.log.gz";
  EXPECT_EQ(run_command({{"zcat", bug_report}}, 1min).output, "0\n" + pair.bad + '\n');
  const auto boots = [&](const char* node) {
    const std::string console = read_file(pair.home() / node);
    return std::ranges::count_if(split_lines(console),
                                 [](auto line) { return contains(line, "Welcome to GRUB"); }) -
           1;
  };
  EXPECT_EQ(boots("spark1.console"), 9) << "one more to prove each new combination";
  EXPECT_EQ(boots("spark2.console"), 5);
  EXPECT_EQ(pair.as_root("cat /home/owner/hooks", 1),
            "before\nbefore\nbefore\nbefore\nbefore\nafter\n");
  pair.expect_as_found();
}

TEST(PairSoak, NodesWithNoNcclAreOfferedOneAndPassWithIt) {
  const Pair pair(2);
  const TempDir index;
  const std::string url = make_nccl_index(index, {{"2.30.7", 23007}});
  const fs::path matrix = pair.home().write("m.toml", R"(nodes = ["spark1", "spark2"]
tests = ["reg-mr", "allreduce"]
reg-mr.trials = 1
nccl = { trials = 1, bandwidth_size = 0 }
ssh.config = "ssh_config")");
  const auto run_with = [&](const char* option) {
    Command command = pair.krepro({"run", matrix, option});
    command.environment.insert({{"PIP_INDEX_URL", url}, {"XDG_CACHE_HOME", index.path()}});
    return run_command(command, 20min);
  };
  EXPECT_THAT(run_with("--plan").output, AllOf(HasSubstr("allreduce"), Not(HasSubstr("PyPI"))));
  pair.as_root("rm /usr/lib/libnccl.so.2", 1);
  EXPECT_THAT(run_with("--json").errors,
              AllOf(HasSubstr("will fetch NCCL 2.30.7"), HasSubstr("Add --yes")));
  const Finished agreed = run_with("--yes");
  EXPECT_EQ(exit_code(agreed), 0) << agreed.output << agreed.errors;
}

TEST(PairSoak, AGivenDebAndAnotherDriverBranchRunAndWhatCannotExistIsSkipped) {
  const Pair pair(1);
  for (const char* package : {"linux-image-", "linux-modules-"}) {
    const std::string deb = package + pair.bad + "_1019.19.deb";
    pair.home().write(deb, pair.as_root(fmt::format("cat /srv/apt/{0} && rm /srv/apt/{0}", deb)));
  }
  const std::string axes = fmt::format(
      "kernel = ['{}', 'linux-image-{}_1019.19.deb']\ndriver = '595.99.02'\ncmdline = 'note=\"$a; "
      "b\"'",
      pair.good, pair.bad);
  const Finished finished =
      run_command(pair.run(pair.matrix(axes, "allow_home_without_gpu = true")), 1h);
  EXPECT_THAT(
      outcomes(finished),
      ElementsAre(StartsWith("skipped: there is no linux-modules-nvidia-595-open-" + pair.good),
                  StartsWith("pass")));
  EXPECT_EQ(exit_code(finished), 0);
  pair.expect_as_found();
}

TEST(PairBisection, FindsTheDriverThatDidIt) {
  const Pair pair(1);
  const fs::path matrix = pair.home().write(
      "matrix.toml",
      pair.matrix("") + "[[test]]\ncommand = '! grep 178 /sys/module/nvidia/version'");
  const Finished finished =
      run_command(pair.krepro({"bisect", matrix, "--driver", "580.173.02..580.178.04",
                               "--confidence", "75", "--yes", "--json"}),
                  1h);
  EXPECT_EQ(parse_json(finished.output).value("culprit", Json()), "580.178.04") << finished.errors;
  pair.expect_as_found();
}

TEST(PairBisection, ItsBudgetCutsAHungTestShortAndTheNodeComesHome) {
  const Pair pair(1);
  const fs::path matrix = pair.home().write(
      "matrix.toml",
      pair.matrix("cmdline = '-kho'") + "[[test]]\ncommand = 'sleep 3000'\ntimeout_seconds = 3600");
  const Finished finished =
      run_command(pair.krepro({"bisect", matrix, "--kernel", pair.good + ".." + pair.bad,
                               "--budget", "5m", "--yes", "--json"}),
                  20min);
  const Json json = parse_json(finished.output);
  EXPECT_EQ(json.value("stopped", Json()), "its time is up") << finished.errors;
  EXPECT_THAT(read_file(fs::path(json.at("run").get<std::string>()) / "journal.jsonl"),
              HasSubstr(R"("out_of_time":true)"));
  pair.expect_as_found();
}

TEST(PairBisection, FillsItsRangeFromAptAndComesHome) {
  const Pair pair(1);
  const auto bisect = [&](const char* option, const std::string& range, const char* how) {
    const fs::path matrix = pair.home().write("matrix.toml", pair.matrix("cmdline = '-kho'"));
    return parse_json(
        run_command(pair.krepro({"bisect", matrix, option, range, how, "--json"}), 1h).output);
  };
  EXPECT_THAT(
      bisect("--driver", "580.1.1..580.999.1", "--plan").dump(),
      HasSubstr(
          R"(580.1.1","-kho driver 580.173.02","-kho driver 580.178.04","-kho driver 580.999.1)"))
      << "and not the one that only the pinned repository has";
  EXPECT_EQ(bisect("--kernel", pair.good + ".." + pair.bad, "--yes").at("culprit"), pair.bad);
  pair.expect_as_found();
}

TEST(PairSoak, AControllerWhoseOwnNodeKeepsCrashingGivesUp) {
  const Pair pair(1);
  pair.install_on_first_node();
  pair.as_root("chmod u+s /bin/tee");
  pair.try_as(
      "owner", 0,
      R"(printf 'tests = []\n[[test]]\ncommand = "echo c | tee /proc/sysrq-trigger"' >m.toml; bin/krepro run m.toml --nodes spark1 --cmdline quiet --yes)");
  EXPECT_THAT(outcomes(pair.await_own_run()),
              ElementsAre(StartsWith("inconclusive: the controller's own node restarted unasked")));
  pair.expect_as_found();
}

}  // namespace
}  // namespace krepro
