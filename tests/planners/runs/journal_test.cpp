#include <random>

#include "base/json.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

RunPlan two_cells() {
  RunPlan plan = small_plan({"a", "b"});
  plan.reg_mr.buffers = {BufferKind::held};
  plan.reg_mr.trials = 1;
  return plan;
}

/// Goes on as the runner does. Returns the cells that it booted.
std::vector<std::size_t> finish(OpenRun& opened) {
  const RunRecord& record = opened.record;
  if (record.history.undo_is_owed()) opened.journal.append(Resumed{});
  std::vector<std::size_t> booted;
  while (const auto intent = planner_for(record.header.plan)->next_intent(record.history, 0)) {
    opened.journal.append(*intent);
    if (const auto* boot = std::get_if<BootStep>(&intent->step)) booted.push_back(boot->cell);
    const VisitId visit = std::visit([](const auto& step) { return step.visit; }, intent->step);
    const Scene scene(record.header.plan, record.history.visits().at(visit).step.cell);
    opened.journal.append(scene.answer(intent->step));
  }
  return booted;
}

class JournalFile : public testing::Test {
 protected:
  JournalFile() {
    create_journal(file, record_of(two_cells()).header);
    OpenRun opened(file);
    finish(opened);
    whole = read_file(file);
  }

  TempDir dir;
  fs::path file = dir / "journal.jsonl";
  std::string whole;
};

TEST_F(JournalFile, CutAtEveryByteItOpensAsItsWholeLines) {
  const std::size_t header_size = whole.find('\n') + 1;
  for (std::size_t size = whole.size(); size-- > 0;) {
    dir.write("journal.jsonl", whole.substr(0, size));
    if (size < header_size) {
      ASSERT_THAT(error_from([&] { const OpenRun opened(file); }), HasSubstr("never began"))
          << size;
      continue;
    }
    const OpenRun opened(file);
    ASSERT_EQ(fs::file_size(file), whole.rfind('\n', size - 1) + 1) << size;
    ASSERT_TRUE(work_remains(opened.record.header.plan, opened.record.history)) << size;
  }
}

// With the test above, this covers every byte: a cut inside a line opens as the line before.
TEST_F(JournalFile, CutInEveryLineItResumesAndRepeatsNoFinishedCell) {
  for (std::size_t end = whole.find('\n'); end != std::string::npos;
       end = whole.find('\n', end + 1)) {
    dir.write("journal.jsonl", whole.substr(0, end + 10));
    std::size_t tests_done = 0;
    for (const std::string_view line : split_lines(std::string_view(whole).substr(0, end))) {
      tests_done += contains(line, R"("type":"tested")") ? 1 : 0;
    }
    std::vector<std::size_t> unfinished;
    for (std::size_t cell = tests_done / 2; cell < 2; ++cell) unfinished.push_back(cell);
    EXPECT_EQ(judge_run(read_journal(file)).verdict == Verdict::pass, unfinished.empty());

    OpenRun opened(file);
    EXPECT_EQ(finish(opened), unfinished) << end;
    const RunRecord reread = read_journal(file);
    EXPECT_EQ(judge_run(reread).verdict, Verdict::pass);
    EXPECT_FALSE(reread.history.undo_is_owed());
  }
}

TEST_F(JournalFile, DamageIsRefusedWithItsLineAndNothingIsLost) {
  std::string damaged = whole;
  damaged[damaged.find('\n') + 1] = '?';
  dir.write("journal.jsonl", damaged);
  EXPECT_THAT(error_from([&] { const OpenRun opened(file); }),
              HasSubstr("jsonl:2: the journal is damaged"));
  EXPECT_EQ(read_file(file), damaged);
}

TEST_F(JournalFile, ANumberThatItsMemberCannotHoldIsDamage) {
  for (const std::string number : {"3e85", "-3e85", "4294967297"}) {
    dir.write("journal.jsonl", "{\"format\":" + number + "}\n");
    EXPECT_THAT(error_from([&] { read_journal(file); }), HasSubstr("out of range")) << number;
  }
  for (const char* lane : {"-1", "1e20"})
    EXPECT_THROW(parse_json(lane).get<std::size_t>(), std::invalid_argument) << lane;
}

TEST_F(JournalFile, AConfidenceThatIsNoProbabilityIsDamage) {
  const std::string sound =
      read_file(KREPRO_SOURCE_DIR "/tests/data/search-format-1/journal.jsonl");
  Json header = parse_json(split_lines(sound).front());
  for (const double confidence : {1.95, 1.0, 0.0}) {
    header["plan"]["search"]["confidence"] = confidence;
    dir.write("journal.jsonl", dump_json(header) + '\n');
    EXPECT_THAT(error_from([&] { read_journal(file); }), HasSubstr("out of range")) << confidence;
  }
}

TEST_F(JournalFile, ANewerFormatAsksForAnUpgrade) {
  dir.write("journal.jsonl", "{\"format\":99}\n");
  EXPECT_THAT(error_from([&] { read_journal(file); }), HasSubstr("Upgrade krepro"));
}

TEST_F(JournalFile, ItHasOneWriter) {
  const OpenRun first(file);
  EXPECT_THAT(error_from([&] { const OpenRun second(file); }), HasSubstr("another krepro"));
}

TEST(Planner, EveryBootIsJournalledWithItsWayHome) {
  const Intent first = planner_for(small_plan())->next_intent(History(), 0).value();
  EXPECT_EQ(first.step, Step(BootStep{0, 0, 0}));
  EXPECT_EQ(first.undo, Step(HomeStep{0}));
}

/// Lanes take turns at random, and now and then the controller is killed.
History run_with_kills(const RunPlan& plan, std::mt19937& random) {
  const auto planner = planner_for(plan);
  History history;
  std::vector<std::optional<Step>> lanes(3);
  for (int turn = 0; turn < 5000 && work_remains(plan, history); ++turn) {
    const std::size_t lane = random() % lanes.size();
    if (random() % 25 == 0) {
      history.apply(Resumed{});
      lanes.assign(1 + random() % 3, std::nullopt);
    } else if (const auto step = std::exchange(lanes[lane], std::nullopt)) {
      history.apply(Scene(plan).answer(*step));
    } else if (const auto intent = planner->next_intent(history, lane)) {
      history.apply(*intent);
      lanes[lane] = intent->step;
    }
  }
  return history;
}

TEST(Planner, HoweverLanesAndKillsFallEachCellGetsExactlyItsBoots) {
  RunPlan plan = two_cells();
  plan.boots = 2;
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    const History history = run_with_kills(plan, random);
    std::vector<int> finished(2);
    for (const Visit& visit : history.visits())
      finished[visit.step.cell] += visit.finished(2) ? 1 : 0;
    ASSERT_THAT(finished, ElementsAre(2, 2)) << round;
    ASSERT_FALSE(history.undo_is_owed()) << round;
  }
}

}  // namespace
}  // namespace krepro
