// Runs a test on several machines at once, one rank on each. The process that you start only
// supervises: it keeps time, talks to the other ranks, and never touches CUDA.
#pragma once

#include "../harness/options.hpp"
#include "peers.hpp"
#include "worker.hpp"

namespace repro {

struct RankedOptions {
  CommonOptions common{.trials = 5};
  Place place{};
  std::string logs{};  ///< the folder for each trial's output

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
  std::function<void(RankContext&)> test;
  /// May amend how the turn ended, given what it printed.
  std::function<void(RankStatus&, const std::string& output)> review = [](auto&, const auto&) {};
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
    RankStatus own{.rank_state = RankState::ready};
    std::vector<RankStatus> rank_statuses = play_round([&](bool) { return own; }, nullptr);
    std::optional<Worker> worker;
    const RankConfig rank_config{options_.place, peers_->address(), timeout_,
                                 pressure_ ? &*pressure_ : nullptr};
    const auto is_ready = [](const RankStatus& rank_status) {
      return rank_status.rank_state == RankState::ready;
    };
    while (std::ranges::all_of(rank_statuses, is_ready)) {
      if (worker) {
        worker->release(offers_by_rank(rank_statuses));
      } else {
        worker.emplace(rank_config, job.test);
      }
      rank_statuses = play_round(
          [&](bool out_of_time) {
            std::optional<RankStatus> heard = hear(*worker, job, out_of_time);
            if (heard) own = *heard;
            return heard;
          },
          &*worker);
    }
    const Trial trial = settle(own.trial, rank_statuses);
    if (worker) keep_files(job, number, *worker);
    report_.add(trial);  // the worker still holds its memory, for whoever is watching
    return trial.outcome;
  }

  /// Posts what `own_stance` gives, once it gives something, and returns all ranks' stances.
  std::vector<RankStatus> play_round(
      const std::function<std::optional<RankStatus>(bool)>& own_stance, Worker* worker) {
    report_.keep_alive();
    peers_->begin_round();
    Deadline deadline = after(timeout_);
    // Rank 0 gives up first, so that the others hear from it who was lost.
    const Deadline last_call = deadline + (options_.place.rank == 0 ? 10s : 15s);
    std::vector<RankStatus> rank_statuses;
    for (bool posted = false;;) {
      if (worker != nullptr) worker->read_output();
      if (const auto rank_status = posted ? std::nullopt : own_stance(Clock::now() >= deadline)) {
        peers_->post(pack(*rank_status));
        posted = true;
      }
      peers_->collect();
      if (posted && Clock::now() >= last_call) peers_->give_up();
      while (rank_statuses.size() < peers_->posts().size()) {
        rank_statuses.push_back(stance_in(peers_->posts()[rank_statuses.size()]));
        if (rank_statuses.back().rank_state <= RankState::waiting)
          deadline = std::min(deadline, after(kGrace));
      }
      if (peers_->round_is_over()) return rank_statuses;
      std::vector<int> fds = peers_->awaited();
      if (worker != nullptr)
        fds.insert(fds.end(), {worker->output_fd(), posted ? -1 : worker->channel_fd()});
      wait_readable(fds, posted ? last_call : deadline);
    }
  }

  std::optional<RankStatus> hear(Worker& worker, const Job& job, bool out_of_time) {
    std::optional<RankStatus> rank_status = worker.hear();
    report_.enter(worker.last_word().trial.stage);
    if (!rank_status && out_of_time) {
      rank_status = worker.describe_silence("within the timeout of " +
                                            std::to_string(timeout_.count()) + " s");
    }
    if (!rank_status || rank_status->rank_state == RankState::ready) return rank_status;
    worker.read_output();
    job.review(*rank_status, worker.output());
    Trial& trial = rank_status->trial;
    if (pressure_ && (trial.pressure || trial.outcome == Outcome::pass)) {
      confirm_pressure(trial, *pressure_, trial.pressure.value_or(PressureState{}));
    }
    if (rank_status->rank_state == RankState::passed && trial.outcome != Outcome::pass) {
      rank_status->rank_state = RankState::withdrawn;
    }
    return rank_status;
  }

  static RankStatus stance_in(const Post& post) {
    RankStatus rank_status{.rank_state = RankState::firsthand};
    if (post.body) {
      rank_status = unpack<RankStatus>(*post.body);
    } else {
      rank_status.trial.discount("lost", "its program or its machine stopped answering");
    }
    rank_status.rank = post.rank;
    return rank_status;
  }

  static std::vector<std::string> offers_by_rank(const std::vector<RankStatus>& rank_statuses) {
    std::vector<std::string> offers(rank_statuses.size());
    for (const RankStatus& rank_status : rank_statuses)
      offers.at(static_cast<std::size_t>(rank_status.rank)) = rank_status.offer;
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
