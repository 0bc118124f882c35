#include "diagnosis/logs/log_files.hpp"

#include <random>

#include "base/archive/file_walk.hpp"
#include "base/json.hpp"
#include "diagnosis/explain.hpp"
#include "tests/diagnosis/spark_files.hpp"

namespace krepro {
namespace {

const std::vector<std::string> kFailingJob = {
    "03:04:05 INFO \"starting\"", "\x1b[32mready\x1b[0m",
    "a:1:1 [0] NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory"};

std::string lead_in(const TempDir& folder, const std::string& name) {
  const Diagnosis lead = explain(read_logs(folder / name)).findings.at(0);
  return fmt::format("{} {}:{}", name_of(lead.id),
                     lead.source.substr(folder.path().string().size() + 1), lead.line);
}

TEST(LogFiles, EachPackingGivesTheFindingWithItsMemberAndLine) {
  const TempDir folder;
  folder.write("logs/job.log", fmt::format("{}\n", fmt::join(kFailingJob, "\n")));
  folder.write("logs/train.py", "raise RuntimeError('CUDA out of memory.')\n");
  shell_in(folder.path(),
           "for tool in gzip xz zstd bzip2; do $tool <logs/job.log >job.$tool; done; zip -qr a.zip "
           "logs; "
           "tar cf a.tar logs; mkdir -p sos/var/log; cp job.gzip sos/var/log/syslog.2.gz; tar cJf "
           "sos.txz sos; zip -q b.zip sos.txz");
  for (const char* name : {"job.gzip", "job.xz", "job.zstd", "job.bzip2"})
    EXPECT_EQ(lead_in(folder, name), fmt::format("reg-mr-enomem {}:3", name));
  EXPECT_EQ(lead_in(folder, "logs"), "reg-mr-enomem logs/job.log:3");
  EXPECT_THAT(read_logs(folder / "logs"), SizeIs(1)) << "source code is no log";
  EXPECT_EQ(lead_in(folder, "a.zip"), "reg-mr-enomem a.zip/logs/job.log:3");
  EXPECT_EQ(lead_in(folder, "a.tar"), "reg-mr-enomem a.tar/logs/job.log:3");
  EXPECT_EQ(lead_in(folder, "b.zip"), "reg-mr-enomem b.zip/sos.txz/sos/var/log/syslog.2.gz:3");
}

TEST(LogFiles, EachLineEndingGivesTheSameFindingAndLine) {
  const TempDir folder;
  const std::vector<std::string> lines = {"a-1  | INFO starting", "b-1  | KeyError: 'lr'",
                                          "a-1  | INFO:     Application startup complete."};
  for (const auto& [between, last] :
       {std::pair("\n", "\n"), {"\r\n", "\r\n"}, {"\r", "\r"}, {"\r", "\n"}}) {
    folder.write("job.log", fmt::format("{}{}", fmt::join(lines, between), last));
    EXPECT_EQ(lead_in(folder, "job.log"), "unknown-error job.log:2");
  }
}

TEST(LogFiles, DockersAndTheJournalsJsonGiveThePlainLogsFinding) {
  const TempDir folder;
  std::string docker, journal;
  for (const std::string& line : kFailingJob) {
    docker += dump_json({{"log", line + "\r\n"}, {"stream", "stderr"}}) + '\n';
    journal += dump_json({{"__CURSOR", "s=1"},
                          {"_CMDLINE", "grep Segmentation fault"},
                          {"MESSAGE", std::vector<int>(line.begin(), line.end())}}) +
               '\n';
  }
  for (const std::string& text : {docker, journal}) {
    const Explanation found = explain(read_logs(folder.write("log.json", text)));
    ASSERT_THAT(found.findings, SizeIs(1));
    EXPECT_EQ(std::pair(found.findings[0].evidence, found.findings[0].line),
              std::pair(kFailingJob[2], std::size_t{3}));
  }
}

TEST(LogFiles, WhatIsNoLogIsUnknownAndSaysWhatItWas) {
  const TempDir folder;
  std::mt19937 random(1);
  std::string noise(50'000, ' ');
  for (char& byte : noise) byte = static_cast<char>(random());
  fs::create_directory(folder / "none");
  for (const auto& [path, what] : {std::pair(folder.write("noise", noise), "binary"),
                                   {folder.write("empty", "\n"), "is empty"},
                                   {folder.write("letter", "Hello,\nit broke.\n"), "may be no log"},
                                   {folder / "none", "holds no file"}}) {
    const Explanation found = explain(read_logs(path));
    EXPECT_EQ(found.health, Health::unknown);
    EXPECT_THAT(found.findings.at(0).evidence, HasSubstr(what));
  }
}

TEST(LogFiles, PastALimitTheWalkIsRefused) {
  struct Drain : FileVisitor {
    bool wants(const std::string&) override { return true; }
    void read(const FoundFile&, const ByteStream& content) override {
      while (!content().empty()) ++pieces;
    }
    void damaged(const std::string&, const std::string& why) override { ADD_FAILURE() << why; }
    int pieces = 0;
  } drain;
  const TempDir folder;
  shell_in(folder.path(),
           "echo a >0; for i in 1 2 3 4 5 6 7 8 9; do tar cf $i $((i - 1)); done; tar cf many 0 0 "
           "0 --hard-dereference; "
           "head -c 9000000 /dev/zero | bzip2 >zeros");
  walk_files(folder / "8", drain);
  EXPECT_EQ(drain.pieces, 1);
  const auto refusal = [&](const char* name, const WalkLimits& limits) {
    return error_from([&] { walk_files(folder / name, drain, limits); });
  };
  EXPECT_THAT(refusal("9", {}), HasSubstr("over 8 layers deep"));
  EXPECT_THAT(refusal("many", {.files = 2}), HasSubstr("limit of 2 files"));
  EXPECT_THAT(refusal("zeros", {.unpacked_bytes = kMiB}), HasSubstr("unpacks to over 1"));
  EXPECT_THAT(refusal("zeros", {.ratio_from_bytes = kMiB}), HasSubstr("2000 times its size"));
}

}  // namespace
}  // namespace krepro
