// Stopping a real run, kindly or not, and going on with it.
#include <csignal>

#include "planners/runs/run_store.hpp"
#include "tests/e2e/guest_run.hpp"

namespace krepro {
namespace {

class Stopping : public testing::Test {
 protected:
  Stopping() { fs::copy_file(kho_on_kernel(), kernel); }

  Command run() const {
    return krepro_command(home, {"run", "--qemu", kernel, "--cmdline", "", "--cmdline", "kho=off",
                                 "--trials", "5", "--jobs", "1"});
  }
  Command resume() const { return krepro_command(home, {"resume", "--json", "--jobs", "1"}); }

  fs::path journal() const {
    const auto runs = list_directory(home / "krepro");
    return runs.empty() ? "" : RunFolder{runs.front()}.journal();
  }
  std::size_t count_in_journal(std::string_view text) const {
    if (!fs::exists(journal())) return 0;
    const std::string content = read_file(journal());
    return static_cast<std::size_t>(std::ranges::count_if(
        split_lines(content), [&](auto line) { return contains(line, text); }));
  }

  /// Sends `signal` once the journal has `count` lines with `text`, and sees every guest end.
  void stop_at(const Command& command, std::string_view text, std::size_t count, int signal) const {
    Child child(command);
    ASSERT_TRUE(eventually([&] { return count_in_journal(text) >= count; })) << text;
    const std::vector<pid_t> guests = children_of(child.pid());
    kill(child.pid(), signal);
    EXPECT_EQ(child.wait(after(1min)).value().signal, signal);
    for (const pid_t guest : guests) {
      EXPECT_TRUE(signal == SIGKILL ? eventually([&] { return !is_running(guest); })
                                    : !is_running(guest));
    }
  }

  void expect_resume_to_finish() const {
    const Finished finished = run_command(resume(), 20min);
    ASSERT_EQ(exit_code(finished), 1) << finished.describe();
    const Json cells = parse_json(finished.output).at("cells");
    EXPECT_EQ(Cell{cells.at(0)}.counts("held", "ballast"), "5/5");
    EXPECT_EQ(Cell{cells.at(1)}.counts("held", "ballast"), "0/5");
    EXPECT_THAT(Cell{cells.at(1)}.outcome(), has_verdict("pass"));
    EXPECT_FALSE(fs::exists(journal().parent_path() / "scratch"));
  }

  TempDir home;
  fs::path kernel = home / "kernel";
};

TEST_F(Stopping, AfterSigkillAtEachKindOfStepResumeRepeatsNoFinishedCell) {
  stop_at(run(), R"("format")", 1, SIGKILL);
  stop_at(resume(), R"({"type":"boot")", 1, SIGKILL);
  stop_at(resume(), R"("type":"booted")", 1, SIGKILL);
  stop_at(resume(), R"("test":1)", 1, SIGKILL);
  stop_at(resume(), R"("cell":1)", 1, SIGKILL);
  const std::size_t boots_of_first_cell = count_in_journal(R"("cell":0)");
  expect_resume_to_finish();
  EXPECT_EQ(count_in_journal(R"("cell":0)"), boots_of_first_cell);

  const std::string finished = read_file(journal());
  fs::remove(kernel);
  expect_resume_to_finish();
  EXPECT_EQ(read_file(journal()), finished);
}

TEST_F(Stopping, CtrlCLeavesNoGuestAndTheRunResumes) {
  stop_at(run(), R"("test":1)", 1, SIGINT);
  expect_resume_to_finish();
}

TEST_F(Stopping, AKernelThatChangedMeanwhileIsRefused) {
  stop_at(run(), R"("type":"booted")", 1, SIGTERM);
  fs::copy_file(kho_off_kernel(), kernel, fs::copy_options::overwrite_existing);
  const Finished finished = run_command(resume(), 5min);
  EXPECT_EQ(exit_code(finished), 2);
  EXPECT_THAT(finished.errors, HasSubstr("has changed"));
}

TEST(StoppingHere, NoSignalLeavesBallastOnThisMachine) {
  QemuSettings settings;
  settings.files = {KREPRO_BUILD_DIR "/bin/krepro"};
  Shell guest(kho_off_kernel(), "", settings);
  ASSERT_TRUE(guest
                  .run(R"(mkdir /opt/libexec && ln -s /opt/krepro /opt/libexec/krepro &&
      printf '[pressure]\nkinds = "ballast"\n' >/m.toml)")
                  .succeeded());
  for (const std::string signal : {"INT", "KILL"}) {
    const Finished stopped =
        guest.run("(until pidof krepro-ballast; do sleep 0.1; done; killall -" + signal +
                  " krepro) & "
                  "/opt/files/krepro run /m.toml --trials 9999 --out /runs; echo status $?; "
                  "for i in $(seq 100); do pidof krepro-ballast reg-mr >/dev/null || exit 0; sleep "
                  "0.1; done; exit 1");
    EXPECT_TRUE(stopped.succeeded()) << signal;
    EXPECT_THAT(stopped.output, HasSubstr(signal == "INT" ? "status 130" : "status 137"));
  }
}

}  // namespace
}  // namespace krepro
