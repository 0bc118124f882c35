#include "diagnosis/logs/log_endings.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cctype>

#include "diagnosis/scanning/keywords.hpp"

namespace krepro {
namespace {

/// As against a logger's first column: a level, a time or a number.
bool may_name_a_container(std::string_view name) {
  if (name[0] >= 'a' && name[0] <= 'z') return true;
  static const RE2 kDockerName(R"([A-Z\d][\w.-]+)", RE2::Latin1);
  static const RE2 kColumn(
      "(?i)trace|debug|dbg|verbose|info?|notice|success|warn(ing)?|wrn|err(or)?|severe|"
      R"(crit(ical)?|fatal|\d[\d._-]*([te][\d._-]+)?(z|[mun]?s)?)",
      RE2::Latin1);
  const re2::StringPiece text(name.data(), name.size());
  return !RE2::FullMatch(text, kColumn) && RE2::FullMatch(text, kDockerName);
}

bool is_replica(std::string_view service) {
  static const RE2 kReplica(R"(^\[pod/|[-_]\d+$)", RE2::Latin1);
  return RE2::PartialMatch({service.data(), service.size()}, kReplica);
}

}  // namespace

std::string_view service_of(std::string_view text) {
  const bool is_pod = text.starts_with("[pod/");
  if (!is_pod && (text.empty() || std::isalnum(static_cast<unsigned char>(text[0])) == 0))
    return {};
  // A web page turns spaces into no-break spaces.
  const auto is_space = [](char byte) { return byte == ' ' || byte == '\xc2' || byte == '\xa0'; };
  const std::string_view name(
      text.begin(), std::ranges::find_if_not(text, [](char byte) { return is_visible(byte); }));
  text.remove_prefix(name.size());
  const std::string_view rest(std::ranges::find_if_not(text, is_space), text.end());
  const bool has_bar = rest.size() > 1 && rest[0] == '|' && is_space(rest[1]);
  return rest.size() < text.size() && (is_pod || (has_bar && may_name_a_container(name))) ? name
                                                                                          : "";
}

void LogEndings::take_line(std::size_t line, std::string_view text) {
  lines_ += text.empty() || text[0] == '\n' || text[0] == '\r' ? 0U : 1U;
  const std::string_view service = service_of(text);
  if (service.empty()) return;
  ++prefixed_lines_;
  if (current_ == nullptr || current_->first != service) {
    auto found = services_.find(service);
    if (found == services_.end() && services_.size() == kMaxServices) {
      ++dropped_lines_;
      has_dropped_a_replica_ = has_dropped_a_replica_ || is_replica(service);
      return;
    }
    if (found == services_.end()) found = services_.try_emplace(std::string(service)).first;
    current_ = &*found;
  }
  text.remove_prefix(service[0] == '[' ? service.size() : text.find('|', service.size()) + 1);
  Ending& ending = current_->second;
  Line& kept = ending.lines[++ending.count % ending.lines.size()];
  kept.number = line;
  // One that is cut is data, and no program's last words.
  const std::size_t end = text.find('\n');
  kept.text = end == std::string_view::npos ? "...\n" : text.substr(0, end + 1);
}

LogEndings::Ending* LogEndings::ending_at(std::size_t line) {
  Ending* ending = current_ == nullptr ? nullptr : &current_->second;
  return ending != nullptr && ending->at(ending->count).number == line ? ending : nullptr;
}

void LogEndings::excuse(std::size_t line) {
  whole_.excuse(line);
  if (Ending* ending = ending_at(line)) ending->last_words.excuse(ending->count);
}

void LogEndings::take_progress(std::size_t line) {
  whole_.take_progress(line);
  if (Ending* ending = ending_at(line)) ending->last_words.take_progress(ending->count);
}

/// A table's row, as "log_level | error", looks like a line of a container with a name of its own.
bool LogEndings::is_container(std::string_view service) const {
  return is_mostly_prefixed() || is_replica(service);
}

bool LogEndings::has_too_many_containers() const {
  // A table has one row for each name.
  const bool names_recur = prefixed_lines_ - dropped_lines_ >= 2 * kMaxServices;
  return has_dropped_a_replica_ || (dropped_lines_ > 0 && is_mostly_prefixed() && names_recur);
}

std::size_t LogEndings::closing_line(std::string_view service, std::size_t line) const {
  const auto found = services_.find(service);
  if (found == services_.end() || !is_container(service)) return line;
  const Ending& ending = found->second;
  const std::size_t before = ending.count - (ending.at(ending.count).number == line ? 1 : 0);
  if (before == 0) return line;
  const std::size_t first = before + 1 - std::min(before, kClosingLines);
  return std::min(line, ending.at(first).number + kClosingLines);
}

std::optional<PlacedFinding> LogEndings::Ending::failure(const Bystanders& bystanders) const {
  std::string text;
  for (std::size_t own = count + 1 - std::min(count, lines.size()); own <= count; ++own)
    text += at(own).text;
  std::optional<PlacedFinding> error = last_words.failure(text, count, bystanders);
  if (error) error->line = at(error->line).number;
  return error;
}

std::vector<LogEndings::Failure> LogEndings::failures(std::string_view ending,
                                                      std::size_t last_line,
                                                      const Bystanders& bystanders) const {
  std::vector<Failure> all;
  if (auto error = whole_.failure(ending, last_line, bystanders))
    all.push_back({"", std::move(*error)});
  for (const auto& [service, own] : services_) {
    auto error = is_container(service) ? own.failure(bystanders) : std::nullopt;
    if (!error) continue;
    error->evidence =
        fmt::format("{}{}{}", printable(service), service[0] == '[' ? " " : " | ", error->evidence);
    std::erase_if(all, [&](const Failure& each) { return each.error.line == error->line; });
    all.push_back({service, std::move(*error)});
  }
  return all;
}

}  // namespace krepro
