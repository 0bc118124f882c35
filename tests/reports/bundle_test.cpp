#include "reports/bundle/bundle.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <random>

#include "base/archive/archive.hpp"
#include "reports/render/reproduce.hpp"
#include "reports/render/verification_report.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

void store_run(const RunFolder& folder, const RunPlan& plan, const std::vector<Scene>& scenes,
               const std::string& id = "id") {
  create_journal(folder.journal(), {kJournalFormat, "0", id, "now", plan});
  OpenRun opened(folder.journal());
  while (const auto intent = planner_for(plan)->next_intent(opened.record.history, 0)) {
    opened.journal.append(*intent);
    opened.journal.append(
        scenes.at(opened.record.history.visits().size() - 1).answer(intent->step));
  }
}

/// The names and the unpacked content of all that is in `folder`.
std::string everything_in(const fs::path& folder) {
  std::string all;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    all += file.lexically_relative(folder).string() + '\n';
    if (fs::is_regular_file(file)) stream_file(file, [&](std::string_view part) { all += part; });
  }
  return all;
}

class Planter {
 public:
  explicit Planter(unsigned seed) : random_(seed) {}

  /// In `shape`, A is a letter, X a hex digit, 9 a digit and N a byte in decimal.
  std::string plant(std::string_view shape) {
    std::string value;
    for (const char letter : shape) {
      const std::string_view choice = letter == 'A'   ? "ghjkmnpqrstvwz"
                                      : letter == 'X' ? "123456789abcdef"
                                      : letter == '9' ? "123456789"
                                                      : "";
      value += letter == 'N'
                   ? std::to_string(100 + random_() % 120)
                   : std::string(1, choice.empty() ? letter : choice[random_() % choice.size()]);
    }
    return planted.emplace_back(value);
  }

  std::string log(const std::string& host, const std::string& user) {
    std::vector<std::string> lines = {"ssh to " + boost::to_upper_copy(host) + " as " + user,
                                      "\x1b[32m" + host + "\x1b[0m"};
    for (const auto& [form, shape] : std::vector<std::pair<const char*, const char*>>{
             {"{0}:41:42 [0] NCCL INFO ready; ncclDebug.{0}.41", "AAAAA-XX"},
             {"Jan  2 03:04:05 {0} kernel: up\n{0}", "AAAAAA9"},
             {"# Rank 0 Group 0 Pid 7 on {} device 0", "AAAAAAA"},
             {"File \"/home/{0}/a.py\", owner {0}", "AAAAAA"},
             {"(Worker pid=1, ip={})", "192.168.N.N"},
             {"OOB eth0:{}<0>", "N.N.N.N"},
             {"GID ::ffff:{}", "10.N.N.N"},
             {"rocep1s0f0 1 3 0000:0000:0000:0000:0000:ffff:{} v2", "c0a8:XXXX"},
             {"GID: 00:00:00:00:00:00:00:00:00:00:255:255:{}", "192:168:N:N"},
             {"inet6 2a02:{}/64", "XXXX:XXXX::XXXX"},
             {"eth0:fe80::{}%eth0<0>", "XXXX:XXff:feXX:XXXX"},
             {"remoteGidsfd00:{}", "XXXX:XXXX:XXXX:4:200:3:XXXX"},
             {"GID 3 (0/{})", "XXXXXXXXFFFF0000"},
             {"link/ether {} brd", "XX:XX:XX:XX:XX:XX"},
             {"renamed to enx{}", "XXXXXXXXXXXX"},
             {"node_guid: {}", "XXXX:XXXX:XXXX:XXXX"},
             {"Port GUID: 0x{}", "XXXXXXXXXXXXXXXX"},
             {"GPU 0: GB10 (UUID: GPU-{})", "XXXXXXXX-XXXX-XXXX-XXXX-XXXXXXXXXXXX"},
             {"UUID={} /boot/efi", "XXXX-XXXX"},
             {"/var/log/journal/{}/a", "XXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXX"},
             {"DGX_SERIAL_NUMBER=\"{0}\" label {0}", "AA999999999"},
             {"[SN] Serial number: {}", "AA9999A99999"},
             {"HF_TOKEN={0} python; echo {0}", "AAAA9AAAAAAA"},
             {"vllm serve --api-key {} --port 1", "AAAAAAAAAA"},
             {"{{'api_key': ['{}']}}", "AAAA-9999"},
             {"export DB_PASSWORD='{} x'", "AAA;A$9"},
             {"git clone https://bob:{}@github.com/a", "AAAA9AAA"},
             {"GET /v1?a=1&access_token={}&b=2", "AAAAA99"},
             {"Authorization: Bearer {}", "AAAAAAAAAAAA"},
             {"using hf_{}", "AAAAAAAAAAAAAAAAAAAAAAAA"},
             {"sshpass -p {} ssh a", "AAAA99"},
             {R"({{"log":"up\nPASSWORD=\"{}\"\n"}})", "AAAAA9"},
             {"http://{}/relay", "AAAAA.AAAAA.net"}}) {
      lines.push_back(fmt::format(fmt::runtime(form), plant(shape)));
    }
    std::ranges::shuffle(lines, random_);
    return fmt::format("{}\n", fmt::join(lines, random_() % 2 == 0 ? "\n" : "\r\n"));
  }

  std::vector<std::string> planted;

 private:
  std::mt19937 random_;
};

TEST(Bundle, NoPlantedSecretIsInAnyFileOrNameAndTheRunStillOpens) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const TempDir dir;
    Planter planter(seed);
    const std::string host = planter.plant("AAAAA_9"), user = planter.plant("AAAAAAA");
    RunPlan plan = small_plan({"", "kho=off"});
    plan.ssh.nodes = {host};
    plan.ssh.power_cycle[host] = "curl -u a:" + planter.plant("AAAAAA99") + " plug";
    // Its halves are looked for, since each form escapes the quote in its own way.
    plan.environment["MY_SECRET"] = planter.plant("A AAAAA");
    plan.environment["MY_SECRET"] += '"' + planter.plant("AAAAA9");
    Scene bad = failing_scene(plan, 0);
    *bad.node().identity.cmdline.value +=
        " root=UUID=" + planter.plant("XXXXXXXX-XXXX-XXXX-XXXX-XXXXXXXXXXXX");
    Trial& trial = bad.under_pressure(BufferKind::held).trials[0];
    const std::string logged = planter.log(host, user);
    for (const std::string_view line : split_lines(logged))
      trial.kernel_log.push_back({{}, std::string(line)});
    store_run({dir / "run"}, plan, {bad, Scene(plan, 1)});
    dir.write("run/visits/0/node-0/state.json", R"({"setup":{"user":")" + user + "\"}}");
    dir.write("run/visits/0/node-0/console.log", planter.log(host, user));
    ArchiveWriter packed(dir / "run/visits/0/node-0" / kBugReportFile, ArchiveWriter::Format::gzip);
    packed.add_text("log", planter.log(host, user));
    packed.close();
    const std::string project = planter.plant("AAAAA");
    const ShareOptions options{{dir.write(host + '-' + planter.plant("192.168.N.N") + ".log",
                                          planter.log(host, user) + project),
                                dir.write("core", std::string(99, '\1') + user)},
                               true,
                               {project}};

    const WrittenReport report = write_report({dir / "run"}, options, dir / "out");
    const std::string all =
        boost::to_lower_copy(everything_in(dir / "out") + to_plain_text(report.overview));
    for (const std::string& value : planter.planted)
      EXPECT_FALSE(contains(all, boost::to_lower_copy(value))) << seed << ": " << value;
    for (const char* kept : {"nvidia-bug-report-boot0-node-0.log.gz", "attachments/host-",
                             "cannot be masked", "rocep1s0f0"})
      EXPECT_TRUE(contains(all, kept)) << kept;
    ASSERT_TRUE(run_command({{"tar", "-xzf", report.bundle, "-C", dir / "out"}}, 1min).succeeded());
    EXPECT_FALSE(contains(everything_in(dir / "out/krepro-id"), "node-0/nvidia-bug-report.log"));
    EXPECT_EQ(write_report({dir / "out/krepro-id"}, {}, dir / "again").top.sentence,
              report.top.sentence);
  }
}

TEST(Bundle, TheOwnersCommandsAndVariablesLeaveTheConfigAndTheJournal) {
  const TempDir dir;
  const std::string text = R"(nodes = ["zqbox"]  # zqcomment
wrap = ["run", "--api-key", "zqkey"]
nightly = { notify = ["tell", "zqchat"], keep_nights = 7 }
[ssh.power_cycle]
zqbox = """
plug zqplug"""
[env]
NCCL_DEBUG = "TRACE"
"DB" = 'zqdb'
PIN = 90817263
TAG = "7.0.0"
[[test]]
name = "mine"
command = "echo \"é\""
)";
  const fs::path config = dir.write("run/matrix.toml", text);
  RunPlan plan = small_plan();
  plan.ssh.power_cycle["zqbox"] = "plug zqjournal";
  plan.environment = {{"LOGIN", "zqlogin"}};
  store_run({dir / "run"}, plan, {Scene(plan)});
  const WrittenReport report = write_report({dir / "run"}, {{config}}, dir / "out");
  const std::string all = everything_in(dir / "out");
  for (const char* secret : {"zqbox", "zqcomment", "zqkey", "zqchat", "zqplug", "zqdb", "90817263",
                             "zqjournal", "zqlogin"})
    EXPECT_FALSE(contains(all, secret)) << secret;
  ASSERT_TRUE(run_command({{"tar", "-xzf", report.bundle, "-C", dir.path()}}, 1min).succeeded());
  const Settings shared = read_settings(read_config(dir / "krepro-id/matrix.toml"), {});
  EXPECT_EQ(shared.plan.environment.at("NCCL_DEBUG"), "TRACE");
  EXPECT_EQ(shared.plan.environment.at("TAG"), "7.0.0");
  EXPECT_EQ(shared.plan.custom.at(0).command, "echo \"é\"");
  EXPECT_EQ(shared.plan.ssh.power_cycle.count(shared.plan.ssh.nodes.at(0)), 1);

  dir.write("run/matrix.toml", "zqbroken = ");
  EXPECT_THAT(to_plain_text(write_report({dir / "run"}, {}, dir / "again").overview),
              HasSubstr("it is not TOML"));
  EXPECT_FALSE(contains(everything_in(dir / "again"), "zqbroken"));
}

TEST(Sharing, TheCommentForTheVendorNamesNoMachine) {
  RunPlan plan = small_plan();
  plan.ssh.nodes = {"zquser@zqbox", "n2", "host-7"};
  plan.goal = Verification();
  plan.listed_targets = {{"bad", ""}, {"7.0.0-9", ""}, {"7.0.0-9", ""}};
  RunResult run{.header = record_of(plan).header, .cells = std::vector<CellResult>(1)};
  run.cells[0].asked = plan.cells().at(kAsConfigured);
  run.verification.emplace().answer = Answer::broken;
  run.verification->reason = "zquser@zqbox restarted, and n2 and host-7 lost zqbox at 10.9.8.7";
  EXPECT_THAT(verification_comment(run),
              AllOf(HasSubstr("7.0.0-9 is not safe to run: user-1@host-1 restarted, and host-2 and "
                              "host-7 lost host-1 at 240."),
                    Not(HasSubstr("zq"))));
}

TEST(Sharing, AVariablesNameInThePastedCommandIsOnlyAName) {
  const TempDir dir;
  RunPlan plan = small_plan();
  plan.built_in = {"allreduce"};
  plan.environment = {{"NCCL_A;touch ran;B", "1"}, {"NCCL_DEBUG", "a b"}};
  fs::permissions(dir.write("allreduce", "#!/bin/sh\necho \"$NCCL_DEBUG\"\n"),
                  fs::perms::owner_all);
  const std::string line =
      reproducer_line(plan, plan.cells().front(), plan.tests().front().cases.front());
  EXPECT_EQ(run_command({{"sh", "-c", "cd \"$0\" || exit; " + line, dir.path()}}, 1min).output,
            "a b\n");
  EXPECT_FALSE(fs::exists(dir / "ran"));
}

TEST(Bundle, TakesNothingFromOutsideTheRunAndWritesNothingOutsideItsFolder) {
  const TempDir dir;
  dir.write("run/visits/0/kept.log", "x");
  dir.write("run/scratch/initramfs", "x");
  fs::create_symlink(dir.write("secret", "x"), dir / "run/visits/0/link");
  store_run({dir / "run"}, small_plan(), {Scene(small_plan())}, "../x");
  const fs::path bundle = write_report({dir / "run"}, {}, dir / "out").bundle;
  EXPECT_EQ(bundle, dir / "out/krepro----x.tar.gz");
  EXPECT_THAT(run_command({{"tar", "-tzf", bundle}}, 1min).output,
              AllOf(HasSubstr("kept.log"), Not(HasSubstr("link")), Not(HasSubstr("initramfs"))));
}

TEST(Bundle, AttachmentsOfOneNameAreBothKeptAndOneThatIsMissingIsRefused) {
  const TempDir dir;
  store_run({dir / "run"}, small_plan(), {Scene(small_plan())});
  const WrittenReport report = write_report(
      {dir / "run"},
      {{dir.write("a/x.log", "192.168.0.9"), dir.write("b/x.log", "Oops: 1")}, false}, dir / "out");
  EXPECT_THAT(everything_in(dir / "out"),
              AllOf(HasSubstr("192.168.0.9"), HasSubstr("Nothing here is masked")));
  EXPECT_THAT(to_plain_text(report.overview),
              HasSubstr("attachments/2-x.log: Line 1: the kernel crashed"));
  EXPECT_THAT(error_from([&] { write_report({dir / "run"}, {{dir / "absent"}}, dir / "none"); }),
              HasSubstr("cannot attach"));
  EXPECT_FALSE(fs::exists(dir / "none"));
}

}  // namespace
}  // namespace krepro
