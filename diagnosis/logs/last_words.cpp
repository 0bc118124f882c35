#include "diagnosis/logs/last_words.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <span>
#include <system_error>

#include "diagnosis/findings/catalogue.hpp"
#include "diagnosis/scanning/passage.hpp"

namespace krepro {
namespace {

struct NumberedLine {
  std::string text;
  std::size_t number = 0;
};

bool has_foreign_last_words(const std::string& line) {
  static const RE2 kWords(rule_alternatives("foreign_last_words"));
  return RE2::PartialMatch(line, kWords);
}

/// What a terminal is left showing. It is in ASCII, like all that rules see, unless it tells of a
/// failure in another language.
std::string as_shown(std::string_view line) {
  constexpr std::size_t kLongest = 1000;
  // A progress bar leaves what it wrote over before a carriage return.
  const std::string_view whole = trim(line), last_part = whole.substr(whole.rfind('\r') + 1);
  // Such a line is data, and no program's last words.
  if (last_part.size() > kLongest) return "...";
  std::string written = printable(last_part);
  if (has_foreign_last_words(written)) return written;
  const std::string text(trim(Passage(line, "").text));
  return text.substr(text.rfind('\n') + 1);
}

/// Those that are not blank, in order.
std::vector<NumberedLine> last_lines(std::string_view ending, std::size_t number,
                                     std::size_t count) {
  std::vector<NumberedLine> lines;
  for (; !ending.empty() && lines.size() < count; --number) {
    ending.remove_suffix(1);
    const std::size_t start = ending.rfind('\n') + 1;
    if (const std::string text = as_shown(ending.substr(start)); !text.empty())
      lines.insert(lines.begin(), {text, number});
    ending = ending.substr(0, start);
  }
  return lines;
}

/// What perror() prints, in any case, since Go's are in lower case.
std::string errno_pattern() {
  std::vector<std::string> messages;
  for (int number = 1; number <= EHWPOISON; ++number) {
    // A shell with no terminal prints ENOTTY, and goes on.
    if (number != ENOTTY)
      messages.push_back(RE2::QuoteMeta(std::generic_category().message(number)));
  }
  return fmt::format(R"((^|: |\] |\()(?i:{})[.)'"]*($|: ))", fmt::join(messages, "|"));
}

bool is_harmless(const std::string& line) {
  static const RE2 kHarmless(fmt::format("{}|{}|{}", rule_alternatives("chatter"),
                                         rule_alternatives("goes_on"),
                                         rule_alternatives("all_is_well")));
  return RE2::PartialMatch(line, kHarmless);
}

bool says_failed(const std::string& line) {
  static const RE2 kFailed(rule_alternatives("plain_failure"));
  return RE2::PartialMatch(line, kFailed) && !is_harmless(line);
}

bool has_last_words(const std::string& line) {
  static const RE2 kWords(rule_alternatives("last_words") + '|' + errno_pattern());
  static const RE2 kKernel(rule_alternatives("kernel_chatter"));
  return (RE2::PartialMatch(line, kWords) || has_foreign_last_words(line)) && !is_harmless(line) &&
         !RE2::PartialMatch(line, kKernel);
}

/// The command that it quotes may have any words, so only those before it can excuse it.
bool is_a_shells_complaint(const std::string& line) {
  static const RE2 kPlace(rule_alternatives("shell_complaint"));
  re2::StringPiece place;
  if (!kPlace.Match(line, 0, line.size(), RE2::UNANCHORED, &place, 1)) return false;
  const auto start = static_cast<std::size_t>(place.data() - line.data());
  return !is_harmless(line.substr(0, start)) &&
         !line.substr(start + place.size()).starts_with("warning:");
}

bool is_mpi_border(const NumberedLine& line) {
  static const RE2 kBorder(rule_alternatives("mpi_border"));
  return RE2::PartialMatch(line.text, kBorder);
}

/// Open MPI words its hundreds of refusals freely, but prints each between two borders. Returns
/// one whose lower border is line `from` or later, from its first sentence on. A paste may lack the
/// upper border, which is forgiven from line `very_last` on.
std::vector<NumberedLine> mpi_refusal(const std::vector<NumberedLine>& lines, std::size_t from,
                                      std::size_t very_last) {
  static const RE2 kSentence(rule_alternatives("sentence")),
      kNotice(rule_alternatives("mpi_notice"));
  const auto lower = std::find_if(lines.rbegin(), lines.rend(), is_mpi_border);
  if (lower == lines.rend() || lower->number < from) return {};
  auto upper = std::find_if(lower + 1, lines.rend(), is_mpi_border);
  if (upper == lines.rend()) {
    if (lower->number < very_last) return {};
    // A warning from further up is another program's, and must not excuse this message.
    constexpr std::size_t kReach = 1000;
    std::size_t bytes = lower->text.size();
    for (upper = lower + 1; upper != lines.rend(); ++upper) {
      bytes += upper->text.size() + 1;
      if (bytes > kReach) break;
    }
  }
  const std::span message(upper.base(), (lower + 1).base());
  const auto first_with = [&](const RE2& words) {
    return std::ranges::find_if(
        message, [&](const NumberedLine& line) { return RE2::PartialMatch(line.text, words); });
  };
  if (first_with(kNotice) != message.end()) return {};
  return {first_with(kSentence), message.end()};
}

PlacedFinding error_at(const NumberedLine& line, std::span<const NumberedLine> context) {
  PlacedFinding error{make_finding(FindingId::unknown_error, line.text), line.number};
  for (const NumberedLine& each : context) error.context.push_back(each.text);
  return error;
}

}  // namespace

void LastWords::excuse(std::size_t line) {
  if (line == excused_.back()) return;
  std::shift_left(excused_.begin(), excused_.end(), 1);
  excused_.back() = line;
}

std::optional<PlacedFinding> LastWords::failure(std::string_view ending, std::size_t last_line,
                                                const Bystanders& bystanders) const {
  constexpr std::size_t kVeryLast = 3, kLongestMessage = 30;
  const std::vector<NumberedLine> tail =
      last_lines(ending, last_line, excused_.size() + kLongestMessage);
  const std::span closing = std::span(tail).last(std::min(excused_.size(), tail.size()));
  const std::span very_last = closing.last(std::min(kVeryLast, closing.size()));
  std::vector<NumberedLine> lines(closing.begin(), closing.end());
  std::erase_if(lines, [&](const NumberedLine& line) {
    return line.number <= last_progress_ || std::ranges::count(excused_, line.number) > 0 ||
           bystanders.has_idle_words(line.text);
  });
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto fails = [&](const std::string& text) {
      return says_failed(text) || (lines[i].number >= very_last.front().number &&
                                   (has_last_words(text) || is_a_shells_complaint(text)));
    };
    const std::string& text = lines[i].text;
    // A terminal may have broken the message, within a word or between two.
    const std::string next =
        i + 1 < lines.size() && !fails(lines[i + 1].text) ? lines[i + 1].text : "";
    if (fails(text) || fails(text + next) || fails(fmt::format("{} {}", text, next)))
      return error_at(lines[i], closing);
  }
  if (closing.empty()) return std::nullopt;
  const std::vector<NumberedLine> refusal =
      mpi_refusal(tail, closing.front().number, very_last.front().number);
  if (refusal.empty() || refusal.front().number <= last_progress_) return std::nullopt;
  return error_at(refusal.front(), refusal);
}

}  // namespace krepro
