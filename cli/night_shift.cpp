#include "cli/night_shift.hpp"

#include <fmt/chrono.h>

#include <csignal>
#include <iostream>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "cli/drive.hpp"
#include "matrix/preflight.hpp"
#include "nightly/agenda.hpp"
#include "nightly/news.hpp"
#include "nightly/results.hpp"
#include "reports/night_history.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

constexpr const char* kWindowClosed = "its window closed before all was done";

class NightShift {
 public:
  NightShift(Schedule schedule, Nights nights, bool after_restart)
      : schedule_(std::move(schedule)),
        nights_(std::move(nights)),
        night_(nights_.back()),
        after_restart_(after_restart) {
    for (const auto& [name, value] : schedule_.environment) setenv(name.c_str(), value.c_str(), 0);
  }

  ExitCode work(bool json) {
    catch_interrupts();
    try {
      if (night_.reason.empty()) do_jobs();
      bring_nodes_home();
    } catch (const ControllerMustReboot& request) {
      std::cerr << "This machine reboots now, and the night goes on by itself.\n";
      if (json)
        std::cout << render_nights_json({night_}, std::nullopt, store_.page()) << std::flush;
      request.reboot();
      return ExitCode::inconclusive;
    }
    close_night();
    std::cout << (json ? render_nights_json({night_}, std::nullopt, store_.page())
                       : render_night(night_) + "History: " + store_.page().string() + '\n');
    if (!night_.away.empty()) return ExitCode::needs_a_person;
    return is_bad(night_.grade())    ? ExitCode::fail
           : is_good(night_.grade()) ? ExitCode::pass
                                     : ExitCode::inconclusive;
  }

 private:
  /// Whatever goes wrong here, the nodes are still to be brought home.
  void do_jobs() {
    try {
      store_.reserve_room();
      if (!after_restart_) publish();
      const Config config = read_config(schedule_.matrix);
      const Settings settings = read_settings(config, {});
      const std::chrono::seconds left =
          Instant(night_.closes_s) - time_to_come_home(settings.plan) - wall_clock();
      if (left <= 0s) throw Interrupted{SIGALRM};
      alarm(static_cast<unsigned>(left.count()));
      if (night_.jobs.empty()) draw_up(settings);
      for (NightJob& job : night_.jobs) {
        if (job.results.empty()) do_job(job, config);
      }
    } catch (const Interrupted& interrupted) {
      end_early(interrupted.signal == SIGALRM ? kWindowClosed : "it was interrupted");
    } catch (const std::exception& error) {
      end_early(error.what());
    }
    alarm(0);
    forget_interrupt();
  }

  void end_early(const std::string& reason) {
    std::cerr << "The night ends: " << printable(reason) << '\n';
    night_.reason = reason;
    attempt([&] { store_.save(night_); });
  }

  void attempt(const std::function<void()>& step) {
    try {
      step();
    } catch (const std::exception& error) {
      std::cerr << "krepro: " << printable(error.what()) << '\n';
      night_.notes.emplace_back(error.what());
    }
  }

  void draw_up(const Settings& settings) {
    const Plan& plan = settings.plan;
    Published published;
    if (plan.backend != Backend::qemu) {
      Fleet fleet(plan.backend == Backend::ssh ? plan.ssh : SshSettings{{"local"}});
      night_.reason = why_busy(fleet);
      if (!night_.reason.empty()) return static_cast<void>(night_.state = NightState::skipped);
      if (plan.backend == Backend::ssh)
        published = look_for_releases(plan, fleet.all(), night_.notes);
    }
    night_.jobs = draw_up_agenda(settings, published, nights_);
    store_.save(night_);
  }

  std::string why_busy(Fleet& fleet) {
    std::string why;
    for (const NodeStatus& node : look_at_nodes(fleet)) {
      const bool is_stranded = !node.position || !node.position->trouble.empty();
      if (is_stranded) night_.away.push_back(node.name);
      if (!node.is_home())
        why = node.name + (is_stranded ? " is out of reach" : " is held by another run");
    }
    if (!why.empty()) return why;
    try {
      fleet.connect();
      if (fleet.settings().before.empty()) fleet.clear_workloads();  // which then only looks
    } catch (const Error& error) {
      return error.what();
    }
    return {};
  }

  void do_job(NightJob& job, const Config& config) {
    const bool is_new = job.run.empty();
    if (is_new) {
      std::cerr << "Tonight: " << printable(job.name()) << '\n';
      try {
        begin_run(job, config);
      } catch (const Error& refusal) {
        job.results = {{job.name(), Grade::skipped, refusal.what()}};
        return store_.save(night_);
      }
    }
    const RunFolder folder{store_.run_folder(job)};
    if (fs::exists(folder.stop_mark())) throw Interrupted{SIGINT};
    Journal journal(folder.journal());
    finish_run(journal, folder, {.at_boot = after_restart_ && !is_new});
    take_results(job, journal.record());
    store_.save(night_);
  }

  void begin_run(NightJob& job, const Config& config) {
    std::vector<Plan> plans = plans_for(job, config, nights_);
    std::optional<Fleet> fleet;
    Plan* plan = plans.data();
    for (; plan->backend == Backend::ssh; ++plan) {
      try {
        survey_nodes(*plan, fleet.emplace(plan->ssh), node_programs(), default_store());
        break;
      } catch (const Error&) {
        if (plan == &plans.back()) throw;
      }
    }
    plan->night = night_.id;
    try {
      job.run = create_run(default_store(), *plan, config).path.filename();
    } catch (const Error& error) {
      throw RunStopped(error.what());  // a full disk is no mere skip
    }
    store_.save(night_);
    try {
      if (fleet) stop_workloads(*fleet);
    } catch (const Error&) {
      discard_run({store_.run_folder(job)});
      job.run.clear();
      throw;
    }
  }

  /// After a job that was cut short. One that ended has done it already.
  void bring_nodes_home() {
    for (NightJob& job : night_.jobs) {
      if (!job.results.empty()) continue;
      if (job.run.empty()) {
        job.results = {{job.name(), Grade::skipped, night_.reason}};
        continue;
      }
      attempt([&] {
        const RunRecord record = read_journal(RunFolder{store_.run_folder(job)}.journal());
        if (record.header.plan.backend == Backend::ssh) {
          attempt([&] { send_home(record.header); });
          attempt([&] { note_who_is_away(record.header.plan.ssh); });
        }
        take_results(job, record);
      });
    }
  }

  void note_who_is_away(const SshSettings& ssh) {
    night_.away = ssh.nodes;  // until each is seen at home, since the look itself can fail
    Fleet fleet(ssh);
    for (const NodeStatus& node : look_at_nodes(fleet)) {
      if (node.is_home()) std::erase(night_.away, node.name);
    }
  }

  void settle_state() {
    if (night_.state != NightState::running) return;
    const bool ran =
        std::ranges::any_of(night_.jobs, [](const NightJob& job) { return !job.run.empty(); });
    const bool broke_off = !night_.reason.empty() && night_.reason != kWindowClosed;
    night_.state = broke_off ? NightState::stopped : ran ? NightState::tested : NightState::skipped;
    if (!ran && night_.reason.empty()) night_.reason = night_.jobs.at(0).results.at(0).reason;
  }

  void tell_user() {
    const std::vector<std::string> news = news_of(nights_);
    if (news.empty() || schedule_.settings.notify.empty()) return;
    std::string message = "krepro, the night of " + night_.date + ":\n";
    for (const std::string& line : news) message += printable(line) + '\n';
    night_.untold = news;
    Child notify({{"sh", "-c", "cd; " + schedule_.settings.notify}, {{"KREPRO_MESSAGE", message}}});
    notify.send(message);
    notify.flush(after(1min));
    notify.close_input();
    const Finished finished{notify.wait(after(5min)), {}, notify.errors()};
    if (!finished.succeeded())
      throw std::runtime_error("the notify command gave " + finished.describe());
    night_.untold.clear();
  }

  void close_night() {
    settle_state();
    attempt([&] { store_.prune(nights_, schedule_.settings.keep_nights); });
    attempt([&] { tell_user(); });
    attempt([&] { store_.save(night_); });
    attempt([&] { publish(); });
    attempt([&] { store_.put(store_.junit(night_), render_junit(night_)); });
  }

  /// The old ones go first, since last night's pass must not stand for tonight.
  void publish() const {
    for (const fs::path& file : {store_.junit(), store_.page()}) fs::remove(file);
    store_.put(store_.junit(), render_junit(night_));
    store_.put(store_.page(), render_history_page(nights_));
  }

  NightStore store_{default_store()};
  Schedule schedule_;
  Nights nights_;
  Night& night_;
  bool after_restart_;
};

/// Its controller never came back, perhaps because of the kernel that it was booting.
void close_abandoned(Night& night, const NightStore& store) {
  night.state = NightState::stopped;
  if (night.reason.empty()) night.reason = "its controller did not come back";
  for (NightJob& job : night.jobs) {
    const fs::path journal = RunFolder{store.run_folder(job)}.journal();
    if (!job.results.empty() || job.run.empty() || !fs::exists(journal)) continue;
    RunRecord record = read_journal(journal);
    record.history.apply(Resumed{true});
    take_results(job, record);
  }
  night.untold = {"The night of " + night.date + " stopped: " + night.reason};
  store.save(night);
}

}  // namespace

ExitCode begin_night(const Schedule& schedule, Instant closes, bool json) {
  const NightStore store(default_store());
  const Fd lock = store.lock();
  Nights nights = store.nights();
  if (!nights.empty() && nights.back().state == NightState::running)
    close_abandoned(nights.back(), store);
  const auto now = std::chrono::system_clock::now();
  const std::time_t time = std::chrono::system_clock::to_time_t(now);
  nights.push_back({.id = fmt::format("{:%Y%m%d-%H%M%S}-{:03}", fmt::gmtime(time),
                                      now.time_since_epoch() % 1s / 1ms),
                    .date = fmt::format("{:%Y-%m-%d}", fmt::localtime(time)),
                    .closes_s = closes.time_since_epoch()});
  try {
    store.save("tonight", schedule);
    store.save(nights.back());
  } catch (const std::system_error& error) {
    nights.back().reason = error.what();
  }
  return NightShift(schedule, std::move(nights), false).work(json);
}

ExitCode carry_night_on(const std::string& id) {
  const NightStore store(default_store());
  const Fd lock = store.lock();
  Nights nights = store.nights();
  if (nights.empty() || nights.back().id != id || nights.back().state != NightState::running)
    throw Error("night " + id + " is over", "The nodes go home by themselves");
  return NightShift(store.schedule("tonight").value(), std::move(nights), true).work(false);
}

}  // namespace krepro
