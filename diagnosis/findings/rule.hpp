// A line that krepro knows. The rules themselves are in diagnosis/rules, and
// docs/developing/rules.md gives their format.
#pragma once

#include <variant>

#include "diagnosis/findings/finding.hpp"

namespace krepro {

/// What a line shows that is no finding by itself. Those with figures come last.
BOOST_DEFINE_ENUM_CLASS(Clue,
                        harmless,     // it only looks like an error
                        traceback,    // Python's begins
                        crash,        // what a process died of: an exception, or a signal
                        launch,       // printed once for each launch or boot
                        rank_start,   // printed at a launch, but maybe by each rank
                        node_mark,    // once in a launch from each node: any time, and the node
                        boot,         // the kernel's first line
                        driver_load,  // NVIDIA's module starts, as a rule once in a boot
                        gpu_found,    // by nvidia-persistenced
                        stop_asked,   // a server was told to stop
                        stopped,      // and has, so the errors between came of stopping
                        ray_starts,   // ray start has begun
                        ray_ready,    // and ended, so the errors between did not stop it
                        gave_up,      // the job has died, whatever says "ready" after it
                        refusal,      // of one bad request, which does not stop a server
                        quote,        // a server logs a prompt or an answer, up to the line's end
                        quote_end,    // or up to here
                        ready,        // the job got past whatever went before
                        progress,     // the job has stopped waiting
                        results_due,  // a benchmark has printed the head of its table
                        routine,      // a line of a tool that prints no times or levels
                        installer_dmesg,  // nvidia-installer copies the end of the kernel's log
                        report_logs,     // a bug report's kernel logs begin, with those in /var/log
                        report_journal,  // then a boot's journal: how many boots ago
                        report_dmesg,    // then this boot's whole log
                        spark, bug_report, dkms_log, gpu_buffer, memlock_ample, kho_off_argument,
                        ib_in_use, ib_disabled, sockets_offered, one_node, many_nodes, bus_end,
                        rank_host,  // of nccl-tests: the host's name
                        cma_total,  // KiB
                        cma_free,   // KiB
                        bus_row,    // of nccl-tests: bytes, GB/s
                        write_row)  // of perftest: bytes, Gb/s

using Sign = std::variant<FindingId, Clue>;

/// What a line does to its finding.
BOOST_DEFINE_ENUM_CLASS(Effect, shows,
                        minor,    // shows it, until a line that says more
                        passing,  // shows it only at the end of a log
                        detail,   // adds a word to its evidence
                        undoes)

/// A part of a job's work whose start and end both show in its log.
BOOST_DEFINE_ENUM_CLASS(JobStage, server_start, llama_start, nccl_start, benchmark, worker_wait)

struct Rule {
  Sign sign;
  std::string pattern;
  std::string match, no_match;  ///< samples, which the tests run
  int priority = 0;             ///< of the rules with one keyword, the highest that matches wins
  Effect effect = Effect::shows;
  std::optional<JobStage> begins{};
  std::vector<JobStage> ends{};
  // Where they differ from those of its kind.
  std::optional<Severity> severity{};
  std::string summary{}, remedy{};
};

}  // namespace krepro
