// What a rank's NCCL_DEBUG=INFO log says of its trial. NCCL's own result codes say too little: a
// refused registration and a peer's closed socket are both a "system error".
#pragma once

#include <linux/capability.h>
#include <sys/resource.h>

#include <sstream>
#include <utility>

#include "../ranks/cause.hpp"

namespace repro {

struct NcclLog {
  std::vector<std::string> warnings;
  std::vector<std::string> transports;  ///< of its channels, each once: IB, Socket, P2P, SHM

  explicit NcclLog(const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      // NCCL warns of an optional verb at every start, and carries on.
      if (const std::string warning = following(line, "NCCL WARN ");
          !warning.empty() && warning.find("ibv_query_port_speed") == std::string::npos) {
        warnings.push_back(warning);
      }
      // "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0"
      std::string path = following(following(line, "NCCL INFO Channel "), " via ");
      if (path.starts_with("NET/")) path.erase(0, 4);
      path = path.substr(0, path.find('/'));
      if (!path.empty() && std::ranges::count(transports, path) == 0) transports.push_back(path);
    }
  }

  static std::string following(const std::string& text, std::string_view marker) {
    const std::size_t at = text.find(marker);
    return at == std::string::npos ? "" : text.substr(at + marker.size());
  }

  /// The first warning that has any of `phrases`; empty if none has.
  std::string warning_with(std::initializer_list<std::string_view> phrases) const {
    for (const std::string& warning : warnings) {
      for (const std::string_view phrase : phrases) {
        if (warning.find(phrase) != std::string::npos) return warning;
      }
    }
    return {};
  }
};

/// Why the log and the port counters do not show that RDMA carried `bytes`; empty if they do.
inline std::string doubt_rdma(const NcclLog& log, const NcclUse& use, std::size_t bytes) {
  if (log.transports.empty()) return "NCCL's log names no channel, so RDMA is not proved";
  for (const std::string& transport : log.transports) {
    if (transport == "Socket")
      return "NCCL fell back to sockets, so nothing was registered; see its log";
    if (transport == "P2P" || transport == "SHM") {
      return "the data went by " + transport + " and not by RDMA; put each rank on its own machine";
    }
    if (!transport.starts_with("IB") && !use.rdma_bytes) {
      return "the plugin " + transport +
             " carried the data, and no port counter shows that it used RDMA";
    }
  }
  // In an AllReduce each rank sends at least the whole size. Half allows for a counter that lags.
  if (use.rdma_bytes && std::cmp_less(*use.rdma_bytes, bytes / 2)) {
    return "the RDMA ports sent too little to have carried the data";
  }
  return {};
}

/// The errno whose message is in `text`, or zero.
inline int errno_in(const std::string& text) {
  int found = 0;
  std::size_t longest = 0;
  for (int number = 1; number <= EHWPOISON; ++number) {
    const std::string message = std::generic_category().message(number);
    if (message.size() > longest && text.find(message) != std::string::npos) {
      found = number;
      longest = message.size();
    }
  }
  return found;
}

/// A limit that NCCL could reach: 64 channels on two ports pin 2.3 GiB.
inline std::optional<rlim_t> tight_memlock_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const std::string capabilities = ProcFile("/proc/self/status").word("CapEff:");
  const std::string users = ProcFile("/proc/self/uid_map").first_line();
  // The capability counts only in the initial user namespace.
  const bool exempt =
      (std::strtoull(capabilities.c_str(), nullptr, 16) >> CAP_IPC_LOCK & 1U) != 0 &&
      (users.empty() || users.ends_with(" 4294967295"));
  if (exempt || limit.rlim_cur >= 4 * kGiB) return std::nullopt;
  return limit.rlim_cur;
}

/// `refusal` is NCCL's warning of a verb. Plugins log a registration's with no errno.
inline void blame_verb(RankStatus& rank_status, const std::string& refusal,
                       std::optional<rlim_t> memlock_limit) {
  Trial& trial = rank_status.trial;
  const std::string call = NcclLog::following(refusal, "Call to ");
  const int number = errno_in(refusal);
  trial.outcome = Outcome::fail;
  trial.call = call.substr(0, call.find(' '));
  trial.error_number = number;
  trial.error = number != 0 ? errno_name(number) : "no errno logged";
  rank_status.rank_state = number == ETIMEDOUT ? RankState::secondhand : RankState::firsthand;
  if (trial.call == "ibv_modify_qp" && number != ETIMEDOUT && number != ENOMEM) {
    trial.discount("wiring", refusal + "; check NCCL_IB_GID_INDEX, NCCL_IB_HCA and the addresses");
  } else if (memlock_limit && (number == ENOMEM || number == EPERM || number == 0)) {
    trial.discount("memlock",
                   refusal + ", which the memlock limit of " +
                       std::to_string(*memlock_limit / kKiB) +
                       " KiB may have caused; raise it (ulimit -l unlimited, or docker's "
                       "--ulimit memlock=-1)");
  }
}

/// Names the call that really failed, and tells a peer's fault and the set-up's from this rank's.
inline void explain_failure(RankStatus& rank_status, const NcclLog& log,
                            std::optional<rlim_t> memlock_limit) {
  constexpr const char* kOutOfMemory = "cudaErrorMemoryAllocation";
  Trial& trial = rank_status.trial;
  // Only the verbs that a connection cannot do without.
  const std::string refusal = log.warning_with(
      {"Call to ibv_reg_", "Call to ibv_create_", "Call to ibv_modify_qp", "Call to ibv_alloc_pd"});
  const bool from_nccl = trial.error.starts_with("nccl");
  // A refusal in NCCL's own thread may show only as a hang.
  const bool log_may_tell = from_nccl || trial.outcome == Outcome::hang;
  if (log_may_tell && !refusal.empty()) return blame_verb(rank_status, refusal, memlock_limit);
  if (log_may_tell && !log.warning_with({"'out of memory'"}).empty()) {
    trial.outcome = Outcome::fail;
    if (trial.call.empty()) trial.call = "NCCL";
    trial.error = kOutOfMemory;
    rank_status.rank_state = RankState::firsthand;
  }
  if (trial.error == kOutOfMemory && trial.nccl && trial.nccl->gpu_has_own_memory) {
    trial.discount(trial.stage, "the GPU's own memory is full; stop what nvidia-smi lists");
  }
  if (!trial.error.starts_with("nccl")) return;
  const std::string misuse = log.warning_with(
      {"Failed to initialize any NET plugin", "Error: network ", "no socket interface found",
       "Mismatched NCCL version", "Duplicate GPU", "using the same GPU", "no kernel image",
       "named symbol not found", "invalid device function", "no CUDA-capable device",
       "driver version is insufficient", "shared memory segment", "Could not open"});
  if (!misuse.empty() || trial.error == "ncclInvalidUsage" ||
      trial.error == "ncclInvalidArgument") {
    const std::string& first = log.warnings.empty() ? trial.error : log.warnings.front();
    trial.discount(trial.stage,
                   "NCCL cannot run as it is set up: " + (misuse.empty() ? first : misuse));
  } else if (trial.error == "ncclRemoteError" ||
             !log.warning_with({"closed by remote", "Connection re", "Broken pipe", "timed out",
                                "No route to host", "Got completion", "Got CQE"})
                  .empty()) {
    rank_status.rank_state = RankState::secondhand;
  }
}

/// `bytes` is what had to go by RDMA; zero if sockets were asked for.
inline void review_nccl(RankStatus& rank_status, const std::string& output, std::size_t bytes) {
  Trial& trial = rank_status.trial;
  if (!trial.nccl) return;
  const NcclLog log(output);
  for (const std::string& each : log.transports) {
    trial.nccl->transport += (trial.nccl->transport.empty() ? "" : "+") + each;
  }
  if (!log.warnings.empty()) trial.nccl->first_warning = log.warnings.front();
  if (is_failure(trial.outcome)) explain_failure(rank_status, log, tight_memlock_limit());
  if (trial.outcome != Outcome::pass || bytes == 0) return;
  if (std::string doubt = doubt_rdma(log, *trial.nccl, bytes); !doubt.empty()) {
    trial.discount("transport", std::move(doubt));
  }
}

}  // namespace repro
