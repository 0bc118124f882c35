#include "diagnosis/logs/log_reader.hpp"

#include <fmt/format.h>

#include "diagnosis/findings/catalogue.hpp"
#include "diagnosis/findings/kernel_failure.hpp"

namespace krepro {
namespace {

using enum FindingId;

/// A pair of Sparks has 24 GB/s, and about 16 with one twin; smaller messages reach neither.
bool is_slow_bus(double bytes, double rate) {
  return rate > 0 && ((bytes >= kGiB && rate < 17.5) || (bytes >= 128 * kMiB && rate < 8));
}

/// One twin carries about 100 Gb/s.
bool is_slow_write(double bytes, double rate) { return bytes >= 64 * kKiB && rate < 50; }

bool is_persistenced_failure(const Hit& hit) {
  return hit.rule.sign == Sign(driver_not_loaded) &&
         contains(hit.line_start().value_or(""), "nvidia-persistenced");
}

}  // namespace

LogReader::LogReader(std::string name)
    : reading_{std::move(name)},
      scanner_([this](const Hit& hit) { take(hit); },
               [this](std::size_t line, std::string_view text) { take_line(line, text); }),
      decoder_([this](std::string_view text) { scanner_.feed(text); }) {}

void LogReader::feed(std::string_view bytes) {
  sample_.feed(bytes);
  decoder_.feed(bytes);
}

void LogReader::take_line(std::size_t line, std::string_view text) {
  endings_.take_line(line, text);
  // Borders are too common to be a rule's keyword.
  if (!has_node_mark_ || !contains(text.substr(0, text.find('\n')), "====================")) return;
  services_.turn_to(service_of(text));
  launches().take_border(line);
  skip_needless_errors();
}

void LogReader::take(const Hit& hit) {
  if (hit.rule.sign == Sign(Clue::quote)) quoted_line_ = hit.line, endings_.excuse(hit.line);
  if (hit.rule.sign == Sign(Clue::quote_end)) quoted_line_ = 0;
  if (hit.line == quoted_line_ || bystanders_.is_noise(hit)) return;
  if (const auto start = hit.line_start()) services_.turn_to(service_of(*start));
  if (const Clue* clue = std::get_if<Clue>(&hit.rule.sign)) {
    take_clue(*clue, hit);
  } else if (boots_ && is_persistenced_failure(hit)) {
    // Only a bug report is surely of one node, so that a later line can take this one back.
    launch().take_gpu_missed(hit);
    endings_.excuse(hit.line);
  } else {
    if (hit.rule.sign != Sign(unknown_error)) endings_.excuse(hit.line);
    launch().take(hit);
  }
  launches().unfinished().take(hit);
  skip_needless_errors();
}

/// One service's many errors must not keep another's from being read. A flood has to, for speed,
/// and so it is never forgiven.
void LogReader::skip_needless_errors() {
  constexpr std::size_t kFlood = 10'000;
  bool skips = !launch().needs_unknown_errors();
  if (skips && services_.are_named() && !launch().has_cause()) {
    skips = ++needless_lines_ > kFlood;
    if (skips) launch().forgive_nothing();
  }
  scanner_.skip_unknown_errors(skips);
}

void LogReader::take_clue(Clue clue, const Hit& hit) {
  if (clue == Clue::traceback || clue == Clue::crash) return launch().take(hit);
  if (clue == Clue::harmless) {
    endings_.excuse(hit.line);
    return launch().excuse_mild_words(hit.line);
  }
  if (clue == Clue::report_logs || clue == Clue::report_journal || clue == Clue::report_dmesg)
    return take_report_heading(clue, hit);
  if (!reading_.clues.contains(clue)) {
    reading_.clues[clue] = hit.match().lines;
    if (clue == Clue::sockets_offered) sockets_line_ = hit.line;
  }
  take_stage(clue, hit);
  // An install may be years old, and the report has the kernel's log of today.
  if (clue == Clue::installer_dmesg && reading_.clues.contains(Clue::bug_report))
    bystanders_.take_installer_dmesg(hit.line);
  if (clue == Clue::gpu_found) launch().take_gpu_found();
  if (clue == Clue::cma_total || clue == Clue::cma_free) take_cma(clue, hit);
  if (clue == Clue::rank_host) take_rank_host(hit.match());
  if (clue == Clue::bus_end) end_bandwidth_table();
  if (clue != Clue::bus_row && clue != Clue::write_row) return;
  const Figure row{hit.match().number(0), hit.match().number(1), hit.line};
  if (clue == Clue::bus_row && (!best_row_ || row.size >= best_row_->size)) best_row_ = row;
  if (clue == Clue::write_row && is_slow_write(row.size, row.rate))
    launch().add(make_finding(low_bandwidth,
                              fmt::format("{} Gb/s, where one twin carries about 100", row.rate)),
                 row.line);
}

/// The clues that say how far a job or a boot has come.
void LogReader::take_stage(Clue clue, const Hit& hit) {
  if (clue == Clue::launch || clue == Clue::rank_start || clue == Clue::boot ||
      clue == Clue::driver_load)
    take_start(clue, hit);
  has_node_mark_ |= clue == Clue::node_mark;
  if (clue == Clue::node_mark) launches().take_node_mark(hit);
  if (clue == Clue::boot) bystanders_.take_boot();
  if (clue == Clue::ready || clue == Clue::ray_ready || clue == Clue::progress ||
      (clue == Clue::stopped && launch().is_stopping()))
    endings_.take_progress(hit.line);
  if (clue == Clue::ready) launch().take_ready();
  if (clue == Clue::gave_up && !launch().is_stopping()) launches().take_gave_up();
  if (clue == Clue::progress) launch().take_progress();
  for (const JobStage stage : hit.rule.ends) launch().take_end_of(stage);
  if (clue == Clue::ray_starts) launch().take_ray_starts();
  if (clue == Clue::ray_ready) launch().take_ray_ready();
  if (clue == Clue::stop_asked) launch().take_stop_asked();
  if (clue == Clue::stopped) launch().take_stopped();
  if (clue == Clue::refusal && launch().was_ready()) {
    launch().excuse(hit.line);
    endings_.excuse(hit.line);
  }
}

void LogReader::take_start(Clue clue, const Hit& hit) {
  if (boots_ && clue == Clue::driver_load) return boots_->take_driver_load(hit.line);
  if (boots_ && clue == Clue::boot) return;
  // It stands for a boot only in a log that is filtered to the driver's lines.
  if (clue == Clue::driver_load && reading_.clues.contains(Clue::boot)) return;
  if (launches().ends_at(hit.rule)) end_bandwidth_table();
  launches().take_start(hit.rule, endings_.closing_line(services_.current_name(), hit.line));
}

void LogReader::take_report_heading(Clue clue, const Hit& hit) {
  if (!reading_.clues.contains(Clue::bug_report)) return;
  if (clue == Clue::report_logs && !boots_) boots_.emplace();
  if (clue == Clue::report_journal && boots_) boots_->take_journal(hit.match().number(0));
  if (clue == Clue::report_dmesg && boots_) boots_->take_dmesg();
}

void LogReader::take_rank_host(const Match& rank) {
  const std::string& host = rank.captures.at(0);
  if (!last_host_.empty())
    reading_.clues.emplace(host == last_host_ ? Clue::one_node : Clue::many_nodes, rank.lines);
  last_host_ = host;
}

/// Several nodes' lines may be mixed, so only the largest of each kind in a group are compared.
void LogReader::take_cma(Clue clue, const Hit& hit) {
  if (clue == cma_opener_ && cma_total_ && cma_free_) end_cma_group();
  if (!cma_opener_) cma_opener_ = clue;
  std::optional<Figure>& largest = clue == Clue::cma_total ? cma_total_ : cma_free_;
  const double kib = hit.match().number(0);
  if (!largest || kib > largest->size) largest = Figure{kib, 0, hit.line};
}

void LogReader::end_cma_group() {
  if (cma_total_ && cma_free_ && cma_free_->size > cma_total_->size) {
    launch().add(
        make_finding(kho_active, fmt::format("CmaFree {:.0f} kB exceeds CmaTotal {:.0f} kB",
                                             cma_free_->size, cma_total_->size)),
        cma_free_->line);
  }
  cma_total_ = cma_free_ = std::nullopt;
}

/// By its largest size, since the average that it prints counts the small ones.
void LogReader::end_bandwidth_table() {
  const std::optional<Figure> row = std::exchange(best_row_, std::nullopt);
  if (!row || !is_slow_bus(row->size, row->rate)) return;
  launch().add(
      make_finding(
          low_bandwidth,
          fmt::format("{} GB/s of bus bandwidth at {}, where a pair has about 24", row->rate,
                      brief_size(static_cast<std::uint64_t>(std::min(row->size, 1e18))))),
      row->line);
}

void LogReader::take_last_words(std::string_view ending) {
  for (auto& [service, error] : endings_.failures(ending, scanner_.line() - 1, bystanders_)) {
    services_.turn_to(service);
    launch().take_last_words(std::move(error));
  }
}

void LogReader::weigh_clues() {
  PlacedFindings& findings = reading_.findings;
  const auto has = [&](Clue clue) { return reading_.clues.contains(clue); };
  const auto shows = [&](FindingId id) {
    return std::ranges::count(findings, id, &Finding::id) > 0;
  };
  // We know no other machine's speed.
  std::erase_if(findings,
                [&](const Finding& each) { return each.id == low_bandwidth && !has(Clue::spark); });
  if (has(Clue::sockets_offered) && !has(Clue::ib_in_use) && !shows(no_rdma_device) &&
      !shows(socket_fallback))
    findings.push_back(services_.in_latest_launch(
        {make_finding(socket_fallback, reading_.clues.at(Clue::sockets_offered)), sockets_line_}));
  // A bug report holds a make.log among much else.
  const bool is_dkms_build =
      has(Clue::dkms_log) && !has(Clue::boot) && !has(Clue::bug_report) && !shows(dkms_failed);
  for (PlacedFinding& placed : findings) {
    Finding& finding = placed;
    if (finding.id == unknown_error && is_dkms_build && !placed.is_crash)
      finding = make_finding(dkms_failed, finding.evidence);
    if (finding.id == reg_mr_failed && has(Clue::gpu_buffer) && !shows(gpudirect_unavailable))
      finding = make_finding(gpudirect_unavailable, finding.evidence);
    if (finding.id == netdev_as_device && has(Clue::ib_in_use))
      finding.severity = Severity::warning;
    if (finding.id == socket_fallback &&
        (has(Clue::ib_disabled) || (has(Clue::one_node) && !has(Clue::many_nodes))))
      finding.severity = Severity::note;
  }
}

LogReading LogReader::finish() {
  decoder_.finish();
  const std::string ending = scanner_.finish();
  end_cma_group();
  end_bandwidth_table();
  take_last_words(ending);
  if (boots_) reading_.findings = boots_->finish(services_.current(), scanner_.line());
  std::ranges::move(services_.finish(endings_, scanner_.line()),
                    std::back_inserter(reading_.findings));
  weigh_clues();
  mark_earlier_launches(reading_.findings);
  if (endings_.has_too_many_containers() && std::ranges::none_of(reading_.findings, stops_a_job)) {
    reading_.findings.push_back({make_finding(
        undetermined, fmt::format("it mixes the lines of over {} containers", kMaxServices),
        "Save the containers' logs in separate files, and give it their folder")});
  }
  if (boots_) {
    // Its parts overlap, so their numbers would mislead.
    for (PlacedFinding& finding : reading_.findings) finding.launch = finding.launches = 1;
  }
  reading_.kind = sample_.kind();
  // A Spark's name alone may be in any text.
  const bool has_known_lines =
      !reading_.findings.empty() || reading_.clues.size() > reading_.clues.count(Clue::spark);
  if (reading_.kind == TextKind::other_text && has_known_lines) reading_.kind = TextKind::log;
  return reading_;
}

Findings diagnose_log(const LogLines& lines) {
  Findings findings;
  std::optional<Finding> gravest;
  LogScanner scanner([&](const Hit& hit) {
    const auto* id = std::get_if<FindingId>(&hit.rule.sign);
    // diagnose_kho weighs KHO's own line against the rest of the node's state.
    if (id == nullptr || *id == unknown_error || *id == kho_disabled) return;
    if (hit.rule.effect == Effect::undoes)
      std::erase_if(findings, [&](const Finding& each) { return each.id == *id; });
    if (hit.rule.effect > Effect::minor) return;
    Finding finding = make_finding(hit.rule, "");
    if (!gravest || finding.severity < gravest->severity) gravest = std::move(finding);
  });
  scanner.skip_unknown_errors(true);
  for (const LogLine& line : lines) {
    scanner.feed(line.text);
    scanner.finish();
    std::optional<Finding> finding = std::exchange(gravest, std::nullopt);
    if (!finding) continue;
    finding->evidence = line.text;
    merge_findings(findings, {*finding});
    // A program's Xid 31 must not hide the Xid 79 after it.
    Finding& kept = *std::ranges::find(findings, finding->id, &Finding::id);
    if (!is_kernel_failure(kept) && is_kernel_failure(*finding))
      finding->count = kept.count, kept = *finding;
  }
  return findings;
}

}  // namespace krepro
