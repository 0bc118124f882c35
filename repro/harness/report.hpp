// Prints results: a line a batch for a person, or JSON.
#pragma once

#include <cstdio>
#include <filesystem>
#include <map>
#include <sstream>

#include "json.hpp"

namespace repro {

enum class Format {
  text,
  json,   ///< one document at the end
  steps,  ///< a JSON line for each event, then a wait for a byte on stdin: for krepro's agent
};

class Report {
 public:
  /// The process is killed if it reports nothing for well over `timeout`, as it would if it were
  /// stuck or its controller had gone silent. `unit` is that of a trial's `measured`.
  Report(Format format, std::chrono::seconds timeout, std::string unit = "")
      : format_(format), unit_(std::move(unit)), switch_(timeout) {}

  /// `runs` is false if the batch will only say why it cannot.
  void begin_batch(std::string label, bool runs) {
    label_ = std::move(label);
    trials_.clear();
    step(JsonObject().text("event", "begin").text("batch", label_).flag("runs", runs));
  }

  /// Says where the trial has got to, so that a hang or a crash can be placed.
  void enter(std::string_view stage) {
    if (std::exchange(stage_, stage) != stage) keep_alive();
  }

  void keep_alive() const {
    switch_.put_off();
    if (format_ == Format::steps)
      print_line(JsonObject().text("event", "stage").text("stage", stage_).str());
  }

  /// Writes a file in `folder`, or hands it to the agent, which may be outside our container.
  void attach(const std::filesystem::path& folder, const std::string& name,
              const std::string& text) const {
    if (format_ == Format::steps) {
      return print_line(
          JsonObject().text("event", "file").text("name", name).text("text", text).str());
    }
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    if (!(std::ofstream(folder / name) << text << std::flush)) {
      std::fprintf(stderr, "cannot write %s; name another folder with --logs\n",
                   (folder / name).c_str());
    }
  }

  void add(const Trial& trial) {
    trials_.push_back(trial);
    if (is_failure(trial.outcome)) exit_code_ = kExitFail;
    if (trial.outcome != Outcome::pass && exit_code_ == kExitPass) exit_code_ = kExitCouldNotRun;
    step(JsonObject().text("event", "trial").raw("trial", to_json(trial)));
  }

  void end_batch() {
    stage_ = "setup";
    step(JsonObject().text("event", "end"));
    if (format_ == Format::text) print_line(label_ + ": " + summary());
    if (format_ != Format::json) return;
    batches_ += batches_.empty() ? "" : ",";
    batches_ += JsonObject().text("batch", label_).list("trials", trials_).str();
  }

  /// Returns the exit code: a failure outranks anything that could not run.
  int finish() const {
    if (format_ == Format::json) {
      print_line(
          JsonObject().number("exit_code", exit_code_).raw("batches", '[' + batches_ + ']').str());
    }
    return exit_code_;
  }

 private:
  static void print_line(const std::string& line) {
    std::puts(line.c_str());
    std::fflush(stdout);
  }

  void step(const JsonObject& event) const {
    switch_.put_off();
    if (format_ != Format::steps) return;
    print_line(event.str());
    char go_on = 0;
    if (read(STDIN_FILENO, &go_on, 1) != 1) _exit(kExitCouldNotRun);
    switch_.put_off();
  }

  std::string summary() const {
    const auto failed = [](const Trial& trial) { return is_failure(trial.outcome); };
    const auto failures = std::ranges::count_if(trials_, failed);
    const auto passes = std::ranges::count(trials_, Outcome::pass, &Trial::outcome);
    const std::string counts =
        std::to_string(failures) + '/' + std::to_string(failures + passes) + " failed";
    if (failures > 0)
      return "FAIL  " + counts + "; " + describe_failure(*std::ranges::find_if(trials_, failed));
    const Trial& last = trials_.back();  // a batch ends at a trial that could not run
    if (last.outcome != Outcome::pass)
      return name(last.outcome) + ("  " + blame(last) + last.detail);
    std::ostringstream text;
    text.precision(3);
    text << "pass  " << counts;
    if (last.nccl) text << "; NCCL " << last.nccl->version << " over " << last.nccl->transport;
    if (last.measured) text << "; " << *last.measured << ' ' << unit_;
    if (!last.figures.empty() || !last.facts.empty()) return text.str() + list_observations(last);
    if (!last.pressure) return text.str() + " (no pressure, so this clears no kernel)";
    return text.str() + "; pressure reached " + name(last.pressure->reached);
  }

  static std::string list_observations(const Trial& trial) {
    std::ostringstream text;
    for (const Fact& fact : trial.facts) {
      text << "\n  " << fact.name;
      if (fact.amount) text << ": " << *fact.amount;
    }
    for (const Figure& figure : trial.figures) {
      text << "\n  " << figure.name;
      if (figure.bytes) text << ", " << *figure.bytes << " bytes";
      if (figure.second) text << ", at " << *figure.second << " s";
      text << ": " << figure.value << ' ' << figure.unit;
    }
    return text.str();
  }

  static std::string blame(const Trial& trial) {
    if (!trial.cause_rank) return "";
    return "rank " + std::to_string(*trial.cause_rank) + " at stage " + trial.stage + ": ";
  }

  static std::string describe_failure(const Trial& trial) {
    std::string text = blame(trial) + (trial.call.empty() ? "" : trial.call + ": " + trial.error);
    if (!trial.detail.empty()) text += (trial.call.empty() ? "" : ", ") + trial.detail;
    if (trial.after) {
      const auto kib = [](std::optional<std::int64_t> value) {
        return value ? std::to_string(*value) + " kB" : "absent";
      };
      text += "; CmaTotal " + kib(trial.after->cma_total_kib) + ", CmaFree " +
              kib(trial.after->cma_free_kib) + ", MemFree " + kib(trial.after->mem_free_kib);
    }
    if (trial.nccl && !trial.nccl->first_warning.empty()) {
      text += "\n  this rank's first NCCL WARN: " + trial.nccl->first_warning;
    }
    for (const std::string& other : trial.other_ranks) text += "\n  " + other;
    return text;
  }

  Format format_;
  std::string unit_;
  KillSwitch switch_;
  std::string label_;
  std::string stage_ = "setup";
  std::vector<Trial> trials_;
  std::string batches_;
  int exit_code_ = kExitPass;
};

}  // namespace repro
