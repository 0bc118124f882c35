// Runs a test on several machines at once, one rank on each. The process that you start only
// supervises: it keeps time, talks to the other ranks, and never touches CUDA.
#pragma once

#include "../harness/options.hpp"
#include "peers.hpp"
#include "worker.hpp"

namespace repro {

struct RankedOptions {
  CommonOptions common{.trials = 5};
  Place place;
  std::string logs;  ///< the folder for each trial's output

  /// Takes torchrun's variables first, so that an option overrides them.
  void parse(int argc, char** argv, const char* purpose, std::vector<Option> own, int fewest = 2) {
    logs = std::filesystem::path(argv[0]).filename().string() + "-logs";
    own.insert(
        own.end(),
        {{"rank", "R", "this machine's, from 0",
          [this](const auto& text) { place.rank = parse_number(text, 0, 7); }, "RANK"},
         {"ranks", "N", "machines in all, up to 8",
          [this](const auto& text) { place.ranks = parse_number(text, 1, 8); }, "WORLD_SIZE"},
         {"master", "HOST", "rank 0's address, on a network that all share",
          [this](const auto& text) { place.master = text; }, "MASTER_ADDR"},
         {"port", "PORT", "where rank 0 listens until all have joined (29517)",
          [this](const auto& text) { place.port = parse_number(text, 1, 65535); }},
         {"logs", "DIR", "where each trial's log goes (PROGRAM-logs)",
          [this](const auto& text) { logs = text; }}});
    // No option, since every user can read a command line.
    if (const char* token = std::getenv("KREPRO_TOKEN")) place.token = token;
    parse_options(argc, argv, purpose, common, std::move(own));
    if (place.ranks < fewest) refuse_usage(argv[0], "one rank registers no memory; give --ranks");
    if (place.rank >= place.ranks) refuse_usage(argv[0], "--rank must be below --ranks");
  }
};

/// A batch of trials.
struct Job {
  std::string label;
  /// One rank's turn. Returning is a pass.
  std::function<void(Turn&)> test;
  /// May amend how the turn ended, given what it printed.
  std::function<void(Stance&, const std::string& output)> review = [](auto&, const auto&) {};
  /// Returns other files that the turn left, by the ending of their names.
  std::function<std::map<std::string, std::string>()> files = [] {
    return std::map<std::string, std::string>();
  };
};

class Supervisor {
 public:
  /// `test` names the program and whatever options all ranks must share. `unit` is of `measured`.
  Supervisor(const RankedOptions& options, const std::string& test, std::string unit)
      : options_(options),
        timeout_(options.common.timeout),
        report_(options.common.format, timeout_, std::move(unit)) {
    const CommonOptions& common = options.common;
    if (common.pressure != PressureKind::none) {
      pressure_.emplace(common.floor_percent, common.pressure, timeout_);
    }
    report_.enter("join");
    attempt(joined_, [&] {
      peers_.emplace(options.place,
                     test + ", " + std::to_string(common.trials) + " trials, pressure " +
                         std::string(kPressureNames.at(static_cast<std::size_t>(common.pressure))),
                     std::min<Clock::duration>(timeout_, 2min));
    });
  }

  void run_batch(const Job& job) {
    report_.begin_batch(job.label, peers_.has_value());
    if (!peers_) report_.add(joined_);
    for (int number = 1; peers_ && number <= options_.common.trials; ++number) {
      const Outcome outcome = run_trial(job, number);
      // A hang would cost its timeout again, and may have left a process on the GPU.
      if (outcome != Outcome::pass && outcome != Outcome::fail && outcome != Outcome::crash) break;
    }
    report_.end_batch();
  }

  int finish() const { return report_.finish(); }

 private:
  /// After another rank's failure, for this one to come to its own end.
  static constexpr auto kGrace = 2s;

  Outcome run_trial(const Job& job, int number) {
    // In step first, so that every rank's deadlines start together.
    Stance own{.standing = Standing::ready};
    std::vector<Stance> stances = play_round([&](bool) { return own; }, nullptr);
    std::optional<Worker> worker;
    const Seat seat{options_.place, peers_->address(), timeout_, pressure_ ? &*pressure_ : nullptr};
    const auto is_ready = [](const Stance& stance) { return stance.standing == Standing::ready; };
    while (std::ranges::all_of(stances, is_ready)) {
      if (worker) {
        worker->release(offers_by_rank(stances));
      } else {
        worker.emplace(seat, job.test);
      }
      stances = play_round(
          [&](bool out_of_time) {
            std::optional<Stance> heard = hear(*worker, job, out_of_time);
            if (heard) own = *heard;
            return heard;
          },
          &*worker);
    }
    const Trial trial = settle(own.trial, stances);
    if (worker) keep_files(job, number, *worker);
    report_.add(trial);  // the worker still holds its memory, for whoever is watching
    return trial.outcome;
  }

  /// Posts what `own_stance` gives, once it gives something, and returns all ranks' stances.
  std::vector<Stance> play_round(const std::function<std::optional<Stance>(bool)>& own_stance,
                                 Worker* worker) {
    report_.keep_alive();
    peers_->begin_round();
    Deadline deadline = after(timeout_);
    // Rank 0 gives up first, so that the others hear from it who was lost.
    const Deadline last_call = deadline + (options_.place.rank == 0 ? 10s : 15s);
    std::vector<Stance> stances;
    for (bool posted = false;;) {
      if (worker != nullptr) worker->read_output();
      if (const auto stance = posted ? std::nullopt : own_stance(Clock::now() >= deadline)) {
        peers_->post(pack(*stance));
        posted = true;
      }
      peers_->collect();
      if (posted && Clock::now() >= last_call) peers_->give_up();
      while (stances.size() < peers_->posts().size()) {
        stances.push_back(stance_in(peers_->posts()[stances.size()]));
        if (stances.back().standing <= Standing::waiting)
          deadline = std::min(deadline, after(kGrace));
      }
      if (peers_->round_is_over()) return stances;
      std::vector<int> fds = peers_->awaited();
      if (worker != nullptr)
        fds.insert(fds.end(), {worker->output_fd(), posted ? -1 : worker->channel_fd()});
      wait_readable(fds, posted ? last_call : deadline);
    }
  }

  std::optional<Stance> hear(Worker& worker, const Job& job, bool out_of_time) {
    std::optional<Stance> stance = worker.hear();
    report_.enter(worker.last_word().trial.stage);
    if (!stance && out_of_time) {
      stance = worker.describe_silence("within the timeout of " + std::to_string(timeout_.count()) +
                                       " s");
    }
    if (!stance || stance->standing == Standing::ready) return stance;
    worker.read_output();
    job.review(*stance, worker.output());
    Trial& trial = stance->trial;
    if (pressure_ && (trial.pressure || trial.outcome == Outcome::pass)) {
      confirm_pressure(trial, *pressure_, trial.pressure.value_or(PressureState{}));
    }
    if (stance->standing == Standing::passed && trial.outcome != Outcome::pass) {
      stance->standing = Standing::withdrawn;
    }
    return stance;
  }

  static Stance stance_in(const Post& post) {
    Stance stance{.standing = Standing::firsthand};
    if (post.body) {
      stance = unpack<Stance>(*post.body);
    } else {
      stance.trial.discount("lost", "its program or its machine stopped answering");
    }
    stance.rank = post.rank;
    return stance;
  }

  static std::vector<std::string> offers_by_rank(const std::vector<Stance>& stances) {
    std::vector<std::string> offers(stances.size());
    for (const Stance& stance : stances)
      offers.at(static_cast<std::size_t>(stance.rank)) = stance.offer;
    return offers;
  }

  void keep_files(const Job& job, int number, Worker& worker) {
    worker.read_output();
    std::string stem = job.label + "-rank" + std::to_string(options_.place.rank) + "-trial" +
                       std::to_string(number);
    std::ranges::replace(stem, ' ', '-');
    std::map<std::string, std::string> files = job.files();
    files[".log"] = worker.output();
    for (const auto& [ending, text] : files) {
      if (!text.empty()) report_.attach(options_.logs, stem + ending, text);
    }
  }

  const RankedOptions& options_;
  std::chrono::seconds timeout_;
  Report report_;
  std::optional<Pressure> pressure_;
  Trial joined_;
  std::optional<Peers> peers_;
};

}  // namespace repro
