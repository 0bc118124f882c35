#include "collectors/boot/shell_words.hpp"

#include <optional>
#include <utility>

#include "base/text.hpp"

namespace krepro {
namespace {

constexpr std::string_view kNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
constexpr std::string_view kOperators = "<>&|";
constexpr std::size_t kLongestWord = 65536;  // a variable may be doubled on every line
constexpr int kDeepest = 8;

class Reader {
 public:
  Reader(std::string_view script, const ShellVariables& variables, int depth = 0)
      : rest_(script), variables_(variables), depth_(depth) {}

  /// Nothing at the end of the script.
  std::optional<Statement> statement() {
    if (rest_.empty()) return std::nullopt;
    Statement statement{{}, {}, {}, std::exchange(after_semicolon_, false)};
    const char* const start = rest_.data();
    const char* end = start;
    while (!rest_.empty() && !skip("\n") && !(after_semicolon_ = skip(";"))) {
      if (skip("#")) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (!skip(" ") && !skip("\t") && !skip("\r") && !skip("\\\n")) {
        add_word(statement);
        end = rest_.data();
      }
    }
    statement.text = trim({start, end});
    return statement;
  }

 private:
  void add_word(Statement& statement) {
    const bool starts_with_one = rest_.starts_with('$');
    has_expanded_ = false;
    statement.words.push_back(contains(kOperators, rest_.substr(0, 1))
                                  ? std::string(take(rest_.find_first_not_of(kOperators)))
                                  : word());
    statement.expansions.push_back(starts_with_one ? Expansion::from_the_start
                                   : has_expanded_ ? Expansion::inside
                                                   : Expansion::none);
  }

  bool skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view up_to(char close, char open = 0) {
    std::size_t size = 0;
    for (int unclosed = 1; size < rest_.size(); ++size) {
      unclosed += rest_[size] == close ? -1 : open != 0 && rest_[size] == open ? 1 : 0;
      if (unclosed == 0) break;
    }
    const std::string_view inside = take(size);
    take(1);
    return inside;
  }

  std::string word() {
    std::string text;
    while (!rest_.empty() && !contains(" \t\r\n;<>&|", rest_.substr(0, 1))) {
      text += skip("'") ? std::string(up_to('\'')) : skip("\"") ? quoted() : piece();
      if (text.size() > kLongestWord) text = kUnknownOutput;
    }
    return text;
  }

  std::string quoted() {
    std::string text;
    while (!rest_.empty() && !skip("\"")) {
      text += piece();
      if (text.size() > kLongestWord) text = kUnknownOutput;
    }
    return text;
  }

  std::string piece() {
    if (skip("\\\n")) return {};
    if (skip("\\")) return std::string(take(1));
    has_expanded_ |= rest_.starts_with('$') || rest_.starts_with('`');
    if (skip("`")) return up_to('`'), std::string(1, kUnknownOutput);
    if (skip("$(")) return up_to(')', '('), std::string(1, kUnknownOutput);
    if (skip("${")) return expand(up_to('}', '{'));
    if (skip("$")) return expand(take(rest_.find_first_not_of(kNameLetters)));
    return std::string(take(1));
  }

  /// NAME, NAME:-OTHERWISE or NAME:+INSTEAD
  std::string expand(std::string_view inside) const {
    Reader form(inside, variables_, depth_ + 1);
    const auto found =
        variables_.find(std::string(form.take(inside.find_first_not_of(kNameLetters))));
    std::string value = found != variables_.end() ? found->second : "";
    if (form.rest_.empty()) return value;
    form.skip(":");
    if (depth_ < kDeepest && form.skip("-")) return value.empty() ? form.quoted() : value;
    if (depth_ < kDeepest && form.skip("+")) return value.empty() ? "" : form.quoted();
    return {kUnknownOutput};
  }

  std::string_view rest_;
  const ShellVariables& variables_;
  int depth_;
  bool after_semicolon_ = false;
  bool has_expanded_ = false;  ///< in the word being read
};

}  // namespace

void for_each_statement(std::string_view script, const ShellVariables& variables,
                        const std::function<void(const Statement&)>& take) {
  Reader reader(script, variables);
  while (const auto statement = reader.statement()) {
    if (!statement->words.empty()) take(*statement);
  }
}

}  // namespace krepro
