#include "diagnosis/explain.hpp"

#include "diagnosis/findings/kernel_failure.hpp"

namespace krepro {
namespace {

using enum FindingId;
using Diagnoses = std::vector<Diagnosis>;

Diagnosis* find(Diagnoses& all, FindingId id) {
  const auto found = std::ranges::find(all, id, &Finding::id);
  return found != all.end() ? &*found : nullptr;
}

Depth depth_of(const Finding& finding) { return kind_of(finding.id).depth; }

/// As against a state that may have nothing to do with what went wrong.
bool has_happened(const Diagnosis& finding) {
  return finding.line > 0 && !finding.is_earlier &&
         (depth_of(finding) != Depth::state || finding.id == no_rdma_device);
}

Finding no_log_finding(TextKind kind) {
  return make_finding(undetermined, std::string("it ") + describe(kind),
                      "Give it the job's output with its stderr, or journalctl -k");
}

Diagnoses gather(const std::vector<LogReading>& logs, const Checkup& nodes) {
  Diagnoses all;
  const auto add = [&](Diagnosis finding) {
    finding.certainty = kind_of(finding.id).certainty;
    finding.check = kind_of(finding.id).check;
    Diagnosis* same = find(all, finding.id);
    if (same == nullptr) return all.push_back(std::move(finding));
    const int count = add_counts(same->count, finding.count);
    const auto rank = [](const Diagnosis& each) {
      // A crash in the system's log may be another program's, and days old.
      const bool is_doubtful =
          each.follows_an_echo || (each.is_crash && is_from_system(each.evidence));
      return std::tuple(each.line == 0, each.is_earlier, each.severity, !each.is_crash, is_doubtful,
                        !is_kernel_failure(each));
    };
    const Severity gravest = std::min(same->severity, finding.severity);
    if (rank(finding) < rank(*same)) *same = std::move(finding);
    same->count = count;
    same->severity = gravest;
  };
  for (const LogReading& log : logs) {
    std::vector<PlacedFinding> in_order = log.findings;
    std::ranges::stable_sort(
        in_order, {}, [](const PlacedFinding& each) { return std::pair(each.line, each.id); });
    for (const PlacedFinding& finding : in_order) add({finding, log.name});
  }
  for (const LogReading& log : logs) {
    if (log.kind != TextKind::log) add({{no_log_finding(log.kind)}, log.name});
  }
  for (const NodeFinding& finding : nodes.findings) add({{finding}, finding.nodes()});
  return all;
}

void link_causes(Diagnoses& all) {
  for (Diagnosis& cause : all) {
    if (cause.severity == Severity::note || cause.is_earlier) continue;
    for (const FindingId id : kind_of(cause.id).explains) {
      Diagnosis* effect = find(all, id);
      if (effect == nullptr || effect->line == 0 || effect->is_earlier) continue;
      if (!effect->caused_by) effect->caused_by = cause.id;
      effect->bearing = Bearing::consequence;
      if (cause.bearing == Bearing::aside) cause.bearing = Bearing::cause;
      cause.severity = std::min(cause.severity, effect->severity);
      cause.certainty = std::min(cause.certainty, Certainty::likely);
    }
  }
  for (Diagnosis& finding : all) {
    if (finding.bearing == Bearing::aside && has_happened(finding) &&
        finding.severity != Severity::note)
      finding.bearing = Bearing::cause;
  }
}

/// Within one rank, what came first in the logs stays first.
void put_in_order(Diagnoses& all) {
  std::ranges::stable_sort(all, {}, [](const Diagnosis& finding) {
    const bool is_symptom = depth_of(finding) == Depth::symptom;
    // KHO with nothing but a bare NCCL error beside it is still the best lead.
    const bool is_a_lead = finding.bearing == Bearing::cause || finding.id == kho_active;
    return std::tuple(finding.is_earlier, finding.bearing == Bearing::consequence, finding.severity,
                      !is_a_lead, is_symptom, finding.bearing != Bearing::cause,
                      depth_of(finding) == Depth::call, finding.id == memlock_limit);
  });
}

/// When one rank dies of its own error, the others lose their peer or time out. What only makes a
/// job slow did not kill it.
void link_echoes(Diagnoses& all) {
  Diagnosis* crash = find(all, unknown_error);
  if (crash == nullptr || !crash->is_crash || crash->is_earlier) return;
  // Such a crash is the echo itself, with its reason wrapped onto the next line.
  if (contains(crash->evidence, "/gloo/") || contains(crash->evidence, "NCCL error")) return;
  // Ranks often fail to meet with none of them dead, and then their user stops those that wait.
  const bool may_be_unrelated =
      contains(crash->evidence, "SignalException") || is_from_system(crash->evidence);
  for (Diagnosis& echo : all) {
    if (!is_an_echo(echo) || echo.bearing != Bearing::cause || crash->follows_an_echo ||
        (may_be_unrelated && echo.id == rendezvous_failed))
      continue;
    echo.bearing = Bearing::consequence;
    echo.caused_by = unknown_error;
  }
  for (const FindingId id : {socket_fallback, low_bandwidth, netdev_as_device}) {
    Diagnosis* slow = find(all, id);
    if (slow != nullptr && slow->bearing == Bearing::cause) slow->bearing = Bearing::aside;
  }
  put_in_order(all);
}

/// A rank that gives up waiting exits, and only then do the others lose it.
void link_lost_peer(Diagnoses& all) {
  Diagnosis* lost = find(all, peer_closed);
  const auto wait = std::ranges::find_if(all, [](const Diagnosis& each) {
    return is_a_wait(each) && each.bearing == Bearing::cause && stops_a_job(each) &&
           !each.follows_an_echo;
  });
  if (lost == nullptr || lost->bearing != Bearing::cause || wait == all.end()) return;
  lost->bearing = Bearing::consequence;
  lost->caused_by = wait->id;
  put_in_order(all);
}

void link_symptoms(Diagnoses& all) {
  if (all.empty()) return;
  const Diagnosis lead = all.front();
  const bool is_known = lead.bearing == Bearing::cause && depth_of(lead) != Depth::symptom;
  // A failing job prints many errors after the first. With no known fault, any may be the cause.
  if (!is_known || lead.severity != Severity::fault) return link_echoes(all);
  std::erase_if(all,
                [](const Diagnosis& each) { return each.id == unknown_error && !each.is_earlier; });
  for (Diagnosis& finding : all) {
    if (depth_of(finding) != Depth::symptom || finding.bearing != Bearing::cause) continue;
    finding.bearing = Bearing::consequence;
    finding.caused_by = lead.id;
  }
  put_in_order(all);
}

std::optional<std::string> first_clue(const std::vector<LogReading>& logs, Clue clue) {
  for (const LogReading& log : logs) {
    if (log.clues.contains(clue)) return log.name + " has: " + log.clues.at(clue);
  }
  return std::nullopt;
}

/// ENOMEM has two usual causes, and each is surer once the other is out.
std::vector<std::string> weigh_enomem(Diagnoses& all, const std::vector<LogReading>& logs,
                                      const Checkup& checkup) {
  Diagnosis* enomem = find(all, reg_mr_enomem);
  if (enomem == nullptr) return {};
  Diagnosis* kho = find(all, kho_active);
  Diagnosis* memlock = find(all, memlock_limit);
  const auto on_every_node = [&](const auto& holds) {
    return !checkup.nodes.empty() && std::ranges::all_of(checkup.nodes, holds);
  };
  std::optional<std::string> not_kho = first_clue(logs, Clue::kho_off_argument);
  if (on_every_node([](const CheckedNode& node) {
        return node.exposures.contains("kho") &&
               node.exposures.at("kho").state == FeatureState::off;
      }))
    not_kho = "it is off on every node, if the log is from this boot";
  // Only the log can say: a node shows a login's limit, and a container or a unit has its own.
  const std::optional<std::string> not_memlock = first_clue(logs, Clue::memlock_ample);

  std::vector<std::string> ruled_out;
  if (kho == nullptr && not_kho) ruled_out.push_back("KHO: " + *not_kho);
  if (memlock == nullptr && not_memlock) ruled_out.push_back("a memlock limit: " + *not_memlock);
  if (kho != nullptr && memlock != nullptr)
    kho->certainty = memlock->certainty = Certainty::possible;
  if (kho != nullptr && memlock == nullptr && not_memlock) kho->certainty = Certainty::certain;
  if (kho != nullptr && !not_memlock)
    kho->check = kind_of(memlock_limit).check + std::string("; then krepro run");
  if (kho == nullptr && not_kho) enomem->check = kind_of(memlock_limit).check;
  return ruled_out;
}

}  // namespace

Explanation explain(const std::vector<LogReading>& logs, const Checkup& nodes) {
  Diagnoses all = gather(logs, nodes);
  link_causes(all);
  put_in_order(all);
  link_symptoms(all);
  link_lost_peer(all);
  std::vector<std::string> ruled_out = weigh_enomem(all, logs, nodes);
  Diagnoses latest = all;
  std::erase_if(latest, [](const Diagnosis& finding) { return finding.is_earlier; });
  return {health_of(latest), all, std::move(ruled_out)};
}

}  // namespace krepro
