// Replacements are all found in the original text, so that no stand-in is masked again.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace re2 {
class RE2;
}

namespace krepro {

class Edits {
 public:
  explicit Edits(std::string_view text) : text_(text) {}

  std::string_view text() const { return text_; }

  /// `part` views the text, here and below. These give its neighbours, up to `size` of each.
  std::string_view before(std::string_view part, std::size_t size = 1) const;
  std::string_view after(std::string_view part, std::size_t size = 1) const;

  /// Also after an escape such as \n or %20, whose last letter is no part of a word.
  bool starts_a_word(std::string_view part) const;
  bool ends_a_word(std::string_view part) const;

  /// Of two that overlap, the first stays, unless the second covers it and more.
  void replace(std::string_view part, std::string with);

  /// The match, then its groups.
  using Groups = std::vector<std::string_view>;
  void for_each_match(const re2::RE2& pattern,
                      const std::function<void(const Groups&)>& take) const;

  std::string apply() const;

 private:
  std::size_t start_of(std::string_view part) const {
    return static_cast<std::size_t>(part.data() - text_.data());
  }

  struct Edit {
    std::size_t start;
    std::string with;
  };

  std::string_view text_;
  std::map<std::size_t, Edit> by_end_;
};

}  // namespace krepro
