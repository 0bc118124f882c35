#include "diagnosis/scanning/log_scanner.hpp"

#include <cstring>
#include <deque>
#include <mutex>

#include "diagnosis/findings/catalogue.hpp"

namespace krepro {
namespace {

// Enough for a message that was wrapped four times, with a long prefix on each line.
constexpr std::size_t kBehind = 500, kAhead = 1000;

/// Enough for a log's closing lines, if each has up to 1,000 bytes.
constexpr std::size_t kEndingBytes = 32 * std::size_t{1024};

/// Up to here every hit of a keyword is read in full. A flood is then known by its fingerprint.
constexpr std::size_t kReadInFull = 1000;

constexpr std::size_t kLongestEscape = 32;

/// Of the terminal escape sequence that `text` starts with.
std::size_t escape_length(std::string_view text) {
  if (text.size() > 2 && text[1] == '(') return 3;
  if (text.size() < 2 || text[1] != '[') return 1;
  const std::size_t last = text.substr(0, kLongestEscape).find_first_not_of("0123456789;:?", 2);
  return last == std::string_view::npos || !is_visible(text[last]) ? 1 : last + 1;
}

bool is_vague(const Rule& rule) {
  return rule.sign == Sign(FindingId::unknown_error) ||
         (rule.sign >= Sign(Clue::harmless) && rule.sign <= Sign(Clue::crash));
}

struct Keyword {
  std::vector<const Rule*> rules;
  bool has_figures = false;
  bool is_vague = true;  ///< it can show no more than an unknown error

  /// Most keywords never occur, and compiling all would slow every start.
  const std::vector<Pattern>& patterns() const {
    std::call_once(compiled_, [this] {
      for (const Rule* rule : rules) patterns_.emplace_back(rule->pattern);
    });
    return patterns_;
  }

 private:
  mutable std::once_flag compiled_;
  mutable std::vector<Pattern> patterns_;
};

struct Index {
  std::deque<Keyword> keywords;
  KeywordFinder finder{group_by_keyword()};

  std::vector<std::string> group_by_keyword() {
    std::vector<std::string> texts;
    for (const Rule& rule : log_rules()) {
      const std::string text = Pattern::keyword_of(rule.pattern);
      const auto index = static_cast<std::size_t>(std::ranges::find(texts, text) - texts.begin());
      if (index == texts.size()) texts.push_back(text), keywords.emplace_back();
      Keyword& keyword = keywords[index];
      keyword.rules.push_back(&rule);
      keyword.has_figures |= rule.sign >= Sign(Clue::cma_total);
      keyword.is_vague &= is_vague(rule);
    }
    return texts;
  }
};

const Index& index() {
  static const Index built;
  return built;
}

/// Of the rest of a line, but for its pids, times and addresses. Its length is zero if the line is
/// so long that it must hold other messages.
std::pair<std::uint64_t, std::size_t> fingerprint(std::size_t keyword, std::string_view rest) {
  constexpr std::size_t kLongestLine = 256, kLongestMessage = 64;
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  const auto joins_numbers = [](char byte) {
    return byte == ':' || byte == '.' || byte == '-' || byte == '/';
  };
  const std::size_t length = rest.substr(0, kLongestLine).find('\n');
  const bool is_whole = length != std::string_view::npos;
  rest = rest.substr(0, is_whole ? length : kLongestLine);
  std::uint64_t hash = keyword + 1;
  for (std::size_t at = 0, taken = 0; at < rest.size() && (is_whole || taken < kLongestMessage);) {
    std::size_t end = at + 1;
    bool counts = true;
    if (is_digit(rest[at])) {
      while (end < rest.size() && (is_digit(rest[end]) || (rest[end] >= 'a' && rest[end] <= 'f')))
        ++end;
      counts = end - at <= 2 && (at == 0 || !joins_numbers(rest[at - 1])) &&
               (end == rest.size() || !joins_numbers(rest[end]));
    }
    if (counts)
      hash = hash * 0x100000001b3 + static_cast<std::uint64_t>(rest[at] * 256 + rest[end - 1]),
      ++taken;
    at = end;
  }
  return {hash, is_whole ? length : 0};
}

/// Of the words that end `before`, on their line. Hexadecimal digits do not count.
std::uint64_t fingerprint_of_words(std::string_view before) {
  constexpr std::size_t kLongest = 80;
  std::uint64_t hash = 0;
  before.remove_prefix(before.size() - std::min(before.size(), kLongest));
  for (auto byte = before.rbegin(); byte != before.rend() && *byte != '\n'; ++byte) {
    const auto letter = static_cast<unsigned char>((*byte | ' ') - 'g');
    hash = letter <= 'z' - 'g' ? hash * 31 + letter + 1 : hash;
  }
  return hash;
}

bool shows_a_fault(const Rule& rule) {
  return std::holds_alternative<FindingId>(rule.sign) && rule.effect == Effect::shows &&
         severity_of(rule) == Severity::fault;
}

/// From `begin` up to the last `margin` bytes, where one may be incomplete.
void remove_escapes(std::string& text, std::size_t begin, std::size_t margin) {
  std::size_t from = text.find('\x1b', begin);
  if (from == std::string::npos) return;
  std::size_t to = from;
  while (from < text.size()) {
    const std::size_t start =
        from +
        (from + margin < text.size() ? escape_length(std::string_view(text).substr(from)) : 0);
    from = std::min(text.find('\x1b', std::max(start, from + 1)), text.size());
    std::memmove(&text[to], &text[start], from - start);
    to += from - start;
  }
  text.resize(to);
}

std::optional<std::pair<const Rule*, Match>> read_around(std::size_t keyword, std::string_view text,
                                                         std::size_t at) {
  const std::size_t behind = std::min(at, kBehind);
  const Passage passage(text.substr(at - behind, behind), text.substr(at, kAhead));
  std::optional<Passage> bare;
  const Keyword& about = index().keywords[keyword];
  for (std::size_t i = 0; i < about.rules.size(); ++i) {
    std::optional<Match> match = about.patterns()[i].match(passage);
    if (!match && !is_vague(*about.rules[i])) {
      if (!bare) bare = passage.without_prefixes();
      match = about.patterns()[i].match(*bare);
    }
    if (match) return std::pair(about.rules[i], std::move(*match));
  }
  return std::nullopt;
}

}  // namespace

const Match& Hit::match() const {
  if (!match_) {
    auto again = read_around(keyword_, text_, at_);
    match_ = again ? std::move(again->second) : Match{Pattern::keyword_of(rule.pattern)};
  }
  return *match_;
}

std::optional<std::string_view> Hit::line_start() const {
  const std::size_t behind = std::min(at_, kBehind);
  const std::string_view before = text_.substr(at_ - behind, behind);
  // Much faster than rfind, and every hit comes here.
  const auto* last = static_cast<const char*>(memrchr(before.data(), '\n', before.size()));
  if (last != nullptr) return std::string_view(last + 1, before.end());
  return behind == kBehind ? std::nullopt : std::optional(before);
}

std::vector<std::string> Hit::context() const {
  constexpr std::size_t kAround = 3;
  const std::size_t behind = std::min(at_, kBehind);
  const Passage passage(text_.substr(at_ - behind, behind), text_.substr(at_, kAhead));
  const std::vector<std::string_view> lines = split_lines(passage.text);
  const auto own =
      static_cast<std::size_t>(std::ranges::count_if(lines, [&](std::string_view each) {
        return each.data() + each.size() < passage.text.data() + passage.split;
      }));
  // The first and the last may be cut.
  const std::size_t first =
      std::max(own - std::min(own, kAround), std::min<std::size_t>(own, behind == kBehind ? 1 : 0));
  const std::size_t whole = lines.size() - (passage.text.ends_with('\n') ? 0 : 1);
  const std::size_t end = std::max(own + 1, std::min(own + kAround + 1, whole));
  return {lines.begin() + static_cast<std::ptrdiff_t>(first),
          lines.begin() + static_cast<std::ptrdiff_t>(end)};
}

LogScanner::LogScanner(std::function<void(const Hit&)> take, LineTaker take_line)
    : take_(std::move(take)), take_line_(std::move(take_line)), floods_(index().keywords.size()) {}

void LogScanner::feed(std::string_view bytes) {
  buffer_ += bytes;
  remove_escapes(buffer_, scanned_, kLongestEscape);
  if (buffer_.size() <= scanned_ + kAhead) return;
  scan(buffer_.size() - kAhead);
  if (scanned_ < 2 * kEndingBytes) return;
  buffer_.erase(0, scanned_ - kEndingBytes);
  scanned_ = kEndingBytes;
}

std::string LogScanner::finish() {
  remove_escapes(buffer_, scanned_, 0);
  if (!buffer_.ends_with('\n')) buffer_ += '\n';
  scan(buffer_.size());
  scanned_ = 0;
  buffer_.erase(0, buffer_.size() - std::min(buffer_.size(), kEndingBytes));
  return std::exchange(buffer_, {});
}

void LogScanner::begin_line(std::size_t at) const {
  // The end of the buffer may still hold part of an escape.
  if (take_line_) take_line_(line_, std::string_view(buffer_).substr(at, kAhead - kLongestEscape));
}

void LogScanner::scan(std::size_t end) {
  if (scanned_ == 0) begin_line(0);
  const auto advance_to = [&](std::size_t at) {
    const std::string_view text(buffer_.data(), at);
    while ((scanned_ = text.find('\n', scanned_)) != std::string_view::npos) {
      ++line_;
      begin_line(++scanned_);
    }
    scanned_ = at;
  };
  std::size_t known_until = 0;
  for (const auto& [at, keyword] : index().finder.find(buffer_, scanned_, end)) {
    if (at < known_until) continue;
    advance_to(at);
    known_until = at + examine(keyword, at);
  }
  advance_to(end);
}

std::uint64_t LogScanner::fingerprint_in_flood(std::size_t keyword, std::size_t at) {
  Flood& flood = floods_[keyword];
  const std::string_view rest = std::string_view(buffer_).substr(at);
  if (flood.last_line.empty() || !rest.starts_with(flood.last_line)) {
    std::tie(flood.fingerprint, flood.length) = fingerprint(keyword, rest);
    flood.last_line.assign(rest, 0, flood.length > 0 ? flood.length + 1 : 0);
  }
  // The words before a keyword may be all that tells a failure from a harmless line.
  return flood.fingerprint +
         (flood.has_shown_fault ? 0 : fingerprint_of_words({buffer_.data(), at}));
}

std::size_t LogScanner::examine(std::size_t keyword, std::size_t at) {
  constexpr std::size_t kMaxSeen = 1U << 14U;
  const Keyword& about = index().keywords[keyword];
  if (about.is_vague && skips_unknown_errors_) return 0;
  const auto is_wanted = [&](const Rule* rule) {
    return rule != nullptr && !(skips_unknown_errors_ && is_vague(*rule));
  };
  Seen* seen = nullptr;
  Flood& flood = floods_[keyword];
  if (++flood.hits > kReadInFull && !about.has_figures) {
    seen_.resize(kMaxSeen);
    const std::uint64_t print = fingerprint_in_flood(keyword, at);
    seen = &seen_[(print ^ print >> 32U) % kMaxSeen];
    if (std::exchange(seen->fingerprint, print) == print) {
      if (!is_wanted(seen->rule)) return 0;
      take_({*seen->rule, line_, buffer_, at, keyword, std::nullopt});
      return is_vague(*seen->rule) || std::holds_alternative<Clue>(seen->rule->sign) ? 0
                                                                                     : flood.length;
    }
  }
  auto found = read_around(keyword, buffer_, at);
  if (seen != nullptr) seen->rule = found ? found->first : nullptr;
  flood.has_shown_fault |= found && shows_a_fault(*found->first);
  if (found && is_wanted(found->first))
    take_({*found->first, line_, buffer_, at, keyword, std::move(found->second)});
  return 0;
}

}  // namespace krepro
