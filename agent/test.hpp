// A test as it is asked for, and its trials as they come back.
#pragma once

#include "base/names.hpp"
#include "collectors/kernel_log.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(BufferKind, plain, held, cuda_host_alloc, cuda_host_register, cuda_malloc)
BOOST_DEFINE_ENUM_CLASS(PressureKind, none, ballast)

inline bool needs_cuda(BufferKind kind) { return kind >= BufferKind::cuda_host_alloc; }

struct BufferSize {
  std::uint64_t bytes = kMiB;
  bool nccl = false;  ///< NCCL's own three regions, in place of `bytes`

  std::string name() const { return nccl ? "nccl" : exact_size(bytes); }
  bool operator==(const BufferSize&) const = default;
};
BOOST_DESCRIBE_STRUCT(BufferSize, (), (bytes, nccl))

/// What one batch of trials tests.
struct Case {
  BufferKind buffer = BufferKind::plain;
  BufferSize size;
  PressureKind pressure = PressureKind::none;

  /// As the reproducer prints it.
  std::string batch_name() const { return name_of(buffer) + ' ' + size.name(); }
  std::string name() const {
    return batch_name() + (pressure == PressureKind::none ? ", idle" : ", memory full");
  }
  bool operator==(const Case&) const = default;
};
BOOST_DESCRIBE_STRUCT(Case, (), (buffer, size, pressure))

/// One start of the registration reproducer: a batch for each buffer and size.
struct TestSpec {
  static constexpr const char* kTag = "reg-mr";
  std::vector<BufferKind> buffers{BufferKind::plain, BufferKind::held, BufferKind::cuda_host_alloc,
                                  BufferKind::cuda_host_register, BufferKind::cuda_malloc};
  std::vector<BufferSize> sizes{BufferSize{}};
  PressureKind pressure = PressureKind::ballast;
  double floor_percent = 8;
  int trials = 20;
  std::string device;                   ///< empty: the first with a live port
  std::chrono::seconds timeout_s{120};  ///< for each stage of each trial

  /// In the order that they run.
  std::vector<Case> cases() const;
  /// What the reproducer is given, and so what a person types to run the same test.
  std::vector<std::string> arguments() const;
};
BOOST_DESCRIBE_STRUCT(TestSpec, (),
                      (buffers, sizes, pressure, floor_percent, trials, device, timeout_s))

BOOST_DEFINE_ENUM_CLASS(Outcome, error, unsupported, pass, fail, hang, crash)

inline bool is_failure(Outcome outcome) {
  return outcome == Outcome::fail || outcome == Outcome::hang || outcome == Outcome::crash;
}

BOOST_DEFINE_ENUM_CLASS(Reached, nothing, cma, floor)

struct PressureState {
  Reached reached = Reached::nothing;
  std::int64_t ballast_bytes = 0;
  std::int64_t floor_bytes = 0;
  std::int64_t free_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(PressureState, (), (reached, ballast_bytes, floor_bytes, free_bytes))

struct TrialCounters {
  std::optional<std::int64_t> mem_free_kib, cma_total_kib, cma_free_kib;
  std::optional<std::int64_t> pgmigrate_success, pgmigrate_fail;
};
BOOST_DESCRIBE_STRUCT(TrialCounters, (),
                      (mem_free_kib, cma_total_kib, cma_free_kib, pgmigrate_success,
                       pgmigrate_fail))

struct Trial {
  Outcome outcome = Outcome::error;
  std::string stage{};
  std::string call{};
  int error_number = 0;
  std::string error{};  ///< "ENOMEM", "SIGSEGV"
  std::string detail{};
  std::chrono::microseconds latency_us{};
  std::optional<PressureState> pressure{};
  std::optional<TrialCounters> before{}, after{};    ///< around a failure
  std::chrono::microseconds began_us{}, ended_us{};  ///< since the node booted
  LogLines kernel_log{};
};
BOOST_DESCRIBE_STRUCT(Trial, (),
                      (outcome, stage, call, error_number, error, detail, latency_us, pressure,
                       before, after, began_us, ended_us, kernel_log))

}  // namespace krepro
