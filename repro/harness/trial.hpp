// The record of one trial.
#pragma once

#include "../memory/pressure.hpp"
#include "observations.hpp"

namespace repro {

struct Setting {
  std::string name, value;
  bool from_user = false;

  static void members(auto& self, auto& visit) { visit(self.name, self.value, self.from_user); }
};

/// Which NCCL ran, and how.
struct NcclUse {
  std::string version;  ///< as the library reports it
  std::string library;
  std::string transport;  ///< as its log names it, such as IB or Socket
  std::string first_warning;
  std::vector<Setting> settings;
  std::optional<std::int64_t> rdma_bytes;  ///< at most this much left the RDMA ports, if they count
  bool gpu_has_own_memory = false;

  static void members(auto& self, auto& visit) {
    visit(self.version, self.library, self.transport, self.first_warning, self.settings,
          self.rdma_bytes, self.gpu_has_own_memory);
  }
};

struct Trial {
  Outcome outcome = Outcome::pass;
  std::string stage{};
  std::string call{};
  int error_number = 0;
  std::string error{};  ///< the symbolic name, such as ENOMEM
  std::string detail{};
  std::chrono::microseconds latency{};
  std::optional<PressureState> pressure{};
  std::optional<Counters> before{};
  std::optional<Counters> after{};

  // Of a trial that ranks take together.
  std::optional<int> cause_rank{};         ///< none for a pass, or if no rank stands out
  std::vector<std::string> other_ranks{};  ///< what each of the rest came to
  std::optional<double> measured{};
  std::optional<NcclUse> nccl{};

  // Of a probe.
  std::vector<Figure> figures{};
  std::vector<Fact> facts{};

  static void members(auto& self, auto& visit) {
    visit(self.outcome, self.stage, self.call, self.error_number, self.error, self.detail,
          self.latency, self.pressure, self.before, self.after, self.measured, self.nccl,
          self.figures, self.facts);
  }

  /// Says that it shows nothing, and why.
  void discount(std::string where, std::string why, Outcome as = Outcome::error) {
    outcome = as;
    stage = std::move(where);
    detail = std::move(why);
    call = error = "";
    error_number = 0;
  }
};

/// Runs `body`, and notes in `trial` whatever stops it.
inline void attempt(Trial& trial, const auto& body) {
  try {
    body();
  } catch (const NotRun& stop) {
    trial.discount(stop.stage, stop.what(), stop.outcome);
  } catch (const std::exception& error) {
    trial.discount("setup", error.what());
  }
}

/// Records the pressure, and withdraws a pass that it does not back. A failure stands regardless.
inline void confirm_pressure(Trial& trial, const Pressure& pressure, const PressureState& state) {
  trial.pressure = state;
  std::string doubt = pressure.doubt(state);
  if (trial.outcome == Outcome::pass && !doubt.empty())
    trial.discount("pressure", std::move(doubt));
}

}  // namespace repro
