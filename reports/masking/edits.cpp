#include "reports/masking/edits.hpp"

#include <re2/re2.h>

namespace krepro {
namespace {

bool is_alphanumeric(std::string_view letter) {
  return !letter.empty() && std::isalnum(static_cast<unsigned char>(letter[0])) != 0;
}

}  // namespace

std::string_view Edits::before(std::string_view part, std::size_t size) const {
  size = std::min(size, start_of(part));
  return text_.substr(start_of(part) - size, size);
}

std::string_view Edits::after(std::string_view part, std::size_t size) const {
  return text_.substr(start_of(part) + part.size(), size);
}

bool Edits::starts_a_word(std::string_view part) const {
  static const RE2 kEscape(R"((\\[nrt]|\\x\w\w|\\u\w{4}|%\w\w|\[[\d;]*m)$)", RE2::Latin1);
  const std::string_view lead = before(part, 12);
  return !is_alphanumeric(before(part)) || RE2::PartialMatch({lead.data(), lead.size()}, kEscape);
}

bool Edits::ends_a_word(std::string_view part) const { return !is_alphanumeric(after(part)); }

void Edits::replace(std::string_view part, std::string with) {
  const std::size_t start = start_of(part);
  const std::size_t end = start + part.size();
  const auto first = by_end_.upper_bound(start);
  auto last = first;
  for (; last != by_end_.end() && last->second.start < end; ++last) {
    if (last->second.start < start || last->first > end ||
        last->first - last->second.start == part.size())
      return;
  }
  by_end_.erase(first, last);
  by_end_[end] = {start, std::move(with)};
}

void Edits::for_each_match(const RE2& pattern,
                           const std::function<void(const Groups&)>& take) const {
  const int count = 1 + pattern.NumberOfCapturingGroups();
  std::vector<re2::StringPiece> pieces(static_cast<std::size_t>(count));
  Groups groups(pieces.size());
  for (std::size_t at = 0;
       at < text_.size() && pattern.Match({text_.data(), text_.size()}, at, text_.size(),
                                          RE2::UNANCHORED, pieces.data(), count);) {
    for (std::size_t i = 0; i < pieces.size(); ++i)
      groups[i] = {pieces[i].data(), pieces[i].size()};
    take(groups);
    at = start_of(groups[0]) + std::max<std::size_t>(groups[0].size(), 1);
  }
}

std::string Edits::apply() const {
  std::string result;
  std::size_t at = 0;
  for (const auto& [end, edit] : by_end_) {
    result.append(text_.substr(at, edit.start - at)).append(edit.with);
    at = end;
  }
  return result.append(text_.substr(at));
}

}  // namespace krepro
