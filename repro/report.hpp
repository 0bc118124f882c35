// Prints results: a line a batch for a person, or JSON.
#pragma once

#include <cstdio>
#include <map>

#include "trial.hpp"

namespace repro {

class JsonObject {
 public:
  JsonObject& raw(const char* key, const std::string& json) {
    text_ += (text_.empty() ? "\"" : ",\"") + std::string(key) + "\":" + json;
    return *this;
  }
  JsonObject& number(const char* key, std::optional<std::int64_t> value) {
    return raw(key, value ? std::to_string(*value) : "null");
  }
  /// Bytes outside printable ASCII become \u00XX, so that any text gives valid JSON.
  JsonObject& text(const char* key, std::string_view value) {
    std::string json = "\"";
    for (const char letter : value) {
      const auto byte = static_cast<unsigned char>(letter);
      if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
        json += letter;
      } else {
        constexpr std::string_view kHex = "0123456789abcdef";
        json += {'\\', 'u', '0', '0', kHex[byte / 16U], kHex[byte % 16U]};
      }
    }
    return raw(key, json + '"');
  }
  std::string str() const { return '{' + text_ + '}'; }

 private:
  std::string text_;
};

inline const char* name(Outcome outcome) {
  return std::array{"pass", "fail", "error", "unsupported"}[static_cast<std::size_t>(outcome)];
}

inline const char* name(Reached reached) {
  return std::array{"nothing", "cma", "floor"}[static_cast<std::size_t>(reached)];
}

inline std::string to_json(const Counters& counters) {
  return JsonObject()
      .number("mem_free_kib", counters.mem_free_kib)
      .number("cma_total_kib", counters.cma_total_kib)
      .number("cma_free_kib", counters.cma_free_kib)
      .number("pgmigrate_success", counters.pgmigrate_success)
      .number("pgmigrate_fail", counters.pgmigrate_fail)
      .str();
}

inline std::string to_json(const PressureState& state) {
  return JsonObject()
      .text("reached", name(state.reached))
      .number("ballast_bytes", state.ballast_bytes)
      .number("floor_bytes", state.floor_bytes)
      .number("free_bytes", state.free_bytes)
      .str();
}

inline std::string to_json(const Trial& trial) {
  JsonObject json;
  json.text("outcome", name(trial.outcome)).text("stage", trial.stage).text("call", trial.call);
  json.number("error_number", trial.error_number).text("error", trial.error);
  json.text("detail", trial.detail).number("latency_us", trial.latency.count());
  if (trial.pressure) json.raw("pressure", to_json(*trial.pressure));
  if (trial.before) json.raw("before", to_json(*trial.before));
  if (trial.after) json.raw("after", to_json(*trial.after));
  return json.str();
}

enum class Format {
  text,
  json,   ///< one document at the end
  steps,  ///< a JSON line for each event, then a wait for a byte on stdin: for krepro's agent
};

class Report {
 public:
  explicit Report(Format format) : format_(format) {}

  /// `runs` is false if the batch will only say why it cannot.
  void begin_batch(std::string label, bool runs) {
    label_ = std::move(label);
    trials_.clear();
    step(JsonObject()
             .text("event", "begin")
             .text("batch", label_)
             .raw("runs", runs ? "true" : "false"));
  }

  /// Says where the trial has got to, so that a hang or a crash can be placed.
  void enter(std::string_view stage) {
    if (format_ != Format::steps || std::exchange(stage_, stage) == stage) return;
    print_line(JsonObject().text("event", "stage").text("stage", stage).str());
  }

  void add(const Trial& trial) {
    trials_.push_back(trial);
    if (trial.outcome == Outcome::fail) exit_code_ = kExitFail;
    if (trial.outcome != Outcome::pass && exit_code_ == kExitPass) exit_code_ = kExitCouldNotRun;
    step(JsonObject().text("event", "trial").raw("trial", to_json(trial)));
  }

  void end_batch() {
    stage_.clear();
    step(JsonObject().text("event", "end"));
    if (format_ == Format::text) print_line(label_ + ": " + summary());
    if (format_ != Format::json) return;
    std::string trials;
    for (const Trial& trial : trials_) trials += (trials.empty() ? "" : ",") + to_json(trial);
    batches_ += batches_.empty() ? "" : ",";
    batches_ += JsonObject().text("batch", label_).raw("trials", '[' + trials + ']').str();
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
    if (format_ != Format::steps) return;
    print_line(event.str());
    char go_on = 0;
    if (read(STDIN_FILENO, &go_on, 1) != 1) _exit(kExitCouldNotRun);
  }

  std::string summary() const {
    std::map<Outcome, std::vector<const Trial*>> by_outcome;
    for (const Trial& trial : trials_) by_outcome[trial.outcome].push_back(&trial);
    const auto& failed = by_outcome[Outcome::fail];
    const std::string counts = std::to_string(failed.size()) + '/' +
                               std::to_string(failed.size() + by_outcome[Outcome::pass].size()) +
                               " failed";
    if (!failed.empty()) return "FAIL  " + counts + "; " + describe_failure(*failed.front());
    for (const Outcome outcome : {Outcome::error, Outcome::unsupported}) {
      const auto& trials = by_outcome[outcome];
      if (!trials.empty()) return name(outcome) + ("  " + trials.front()->detail);
    }
    const std::optional<PressureState>& pressure = trials_.back().pressure;
    if (!pressure) return "pass  " + counts + " (no pressure, so this clears no kernel)";
    return "pass  " + counts + "; pressure reached " + name(pressure->reached);
  }

  static std::string describe_failure(const Trial& trial) {
    std::string text = trial.call + ": " + trial.error + ", " + trial.detail;
    if (!trial.after) return text;
    const auto kib = [](std::optional<std::int64_t> value) {
      return value ? std::to_string(*value) + " kB" : "absent";
    };
    return text + "; CmaTotal " + kib(trial.after->cma_total_kib) + ", CmaFree " +
           kib(trial.after->cma_free_kib) + ", MemFree " + kib(trial.after->mem_free_kib);
  }

  Format format_;
  std::string label_;
  std::string stage_;
  std::vector<Trial> trials_;
  std::string batches_;
  int exit_code_ = kExitPass;
};

}  // namespace repro
