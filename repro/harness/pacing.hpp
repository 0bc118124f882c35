// A slow link is no hang. Transfers start small and grow by the rate that was measured, and a
// stage that runs out of time while data still moves accuses no kernel.
#pragma once

#include <optional>
#include <thread>

#include "../system/counters.hpp"
#include "../system/deadline.hpp"

namespace repro {

/// The bytes to send after `sent` have taken `took`: up to `wanted`, and within a quarter of
/// `timeout`. Nothing if there is no room to grow.
inline std::optional<std::size_t> next_transfer(std::size_t sent, Clock::duration took,
                                                std::size_t wanted, Clock::duration timeout) {
  constexpr Clock::rep kMaxGrowth = 16;  // a short burst can flatter a link
  const Clock::rep growth = std::min(timeout / 4 / (took + 1ns), kMaxGrowth);
  if (sent >= wanted || growth < 2) return std::nullopt;
  return std::min(wanted, sent * static_cast<std::size_t>(growth));
}

/// `bytes_sent` reads a counter, if there is one. A few retries of a lost packet do not count.
inline bool is_still_sending(const auto& bytes_sent) {
  constexpr std::int64_t kMoreThanRetries = 64 * kKiB;
  const std::optional<std::int64_t> before = bytes_sent();
  if (!before) return false;
  std::this_thread::sleep_for(500ms);
  return bytes_sent().value_or(0) - *before > kMoreThanRetries;
}

}  // namespace repro
