#include "cli/progress.hpp"

#include <fmt/format.h>

#include <iostream>

#include "matrix/planner.hpp"
#include "reports/render/search_report.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

std::string name_of_cell(const Plan& plan, std::size_t cell) {
  const BootTarget target = plan.targets().at(cell);
  const std::string kernel =
      plan.backend == Backend::local ? "this machine" : fs::path(target.kernel).filename().string();
  const std::string name(
      trim((kernel.empty() ? "the nodes' own kernel" : kernel) + ' ' + target.cmdline));
  return printable(target.driver.empty() ? name : name + ", driver " + target.driver);
}

}  // namespace

Progress::Progress(const RunRecord& record, std::size_t lanes) : lanes_(lanes) {
  if (record.header.plan.search) {
    searcher_ = std::make_shared<const Searcher>(record.header.plan);
    return;
  }
  std::cerr << fmt::format("Run {}: {} to go, {} at a time.\n", printable(record.header.id),
                           count_of(visits_left(record.header.plan, record.history), "boot"),
                           lanes);
}

void Progress::follow_search(const History& history, const Entry& entry) const {
  const auto* intent = std::get_if<Intent>(&entry);
  const auto* boot = intent != nullptr ? std::get_if<BootStep>(&intent->step) : nullptr;
  if (boot == nullptr) return;
  const SearchState state = searcher_->survey(history);
  if (boot->visit > 0) {
    const LoggedBoot& last = state.log.boots.at(boot->visit - 1);
    std::cerr << printable(fmt::format("    {}/{} failed{}; ", last.failures, last.trials,
                                       last.why.empty() ? "" : ", and " + last.why))
              << search_progress(state) << '\n';
  }
  std::cerr << "  trying " << printable(name_of_probe(boot->probe.value())) << '\n';
}

void Progress::operator()(const RunRecord& record, const Entry& entry) {
  if (searcher_) return follow_search(record.history, entry);
  const Plan& plan = record.header.plan;
  if (const auto* intent = std::get_if<Intent>(&entry)) {
    if (const auto* boot = std::get_if<BootStep>(&intent->step)) {
      began_[boot->visit] = Clock::now();
      std::cerr << "  starting " << name_of_cell(plan, boot->cell) << '\n';
    }
  }
  std::optional<VisitId> ended;
  if (const auto* boot = std::get_if<BootResult>(&entry)) ended = boot->visit;
  if (const auto* test = std::get_if<TestResults>(&entry)) ended = test->visit;
  if (!ended || !began_.contains(*ended) ||
      !record.history.visits().at(*ended).finished(plan.tests().size()))
    return;
  const Clock::duration took = Clock::now() - began_.at(*ended);
  spent_ += took;
  ++timed_;
  const std::size_t left = visits_left(plan, record.history);
  const std::string estimate =
      left == 0 ? "" : fmt::format("; about {} s left", spent_ * left / (timed_ * lanes_) / 1s);
  const std::size_t cell = record.history.visits().at(*ended).step.cell;
  std::cerr << fmt::format("  finished {} in {} s{}\n", name_of_cell(plan, cell), took / 1s,
                           estimate);
}

}  // namespace krepro
