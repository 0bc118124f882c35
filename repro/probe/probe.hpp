// What the probes share. A probe runs on an idle machine, and reports figures as well as failures.
#pragma once

#include "../ranks/ranked.hpp"

namespace repro {

constexpr CommonOptions kProbeOptions{.trials = 1, .pressure = PressureKind::none};

/// For a probe that each machine takes by itself.
inline RankedOptions parse_alone(int argc, char** argv, const char* purpose,
                                 std::vector<Option> own = {}) {
  RankedOptions options{kProbeOptions, {}, std::filesystem::path(argv[0]).filename() += "-logs"};
  parse_options(argc, argv, purpose, options.common, std::move(own));
  return options;
}

[[noreturn]] inline void fail_with_errno(RankContext& context, const char* call,
                                         const std::string& detail, int error_number = errno) {
  context.trial().error_number = error_number;
  context.fail(call, errno_name(error_number), detail);
}

/// `made`, unless it is null.
template <typename Made>
Made* or_fail(RankContext& context, Made* made, const char* call) {
  if (made == nullptr) fail_with_errno(context, call, "");
  return made;
}

inline double seconds_in(std::chrono::duration<double> time) {
  return std::max(time.count(), 1e-9);
}

/// `wanted`, or less on a machine that is too small to spare it several times over.
inline std::size_t within_ram(std::size_t wanted) {
  return std::min(wanted, std::bit_floor(static_cast<std::size_t>(Memory::now().total) / 16));
}

/// Every size from `first` that is `step` times the one before, and `last`.
inline std::vector<std::size_t> sizes_from(std::size_t first, std::size_t last, std::size_t step) {
  std::vector<std::size_t> sizes;
  for (std::size_t size = first; size <= last / 2; size *= step) sizes.push_back(size);
  sizes.push_back(last);
  return sizes;
}

}  // namespace repro
