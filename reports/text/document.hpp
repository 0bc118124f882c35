// A report's content, apart from its form. Its text is plain, and each form escapes it.
#pragma once

#include <string>
#include <variant>
#include <vector>

namespace krepro {

/// Its first row is its heading.
using Table = std::vector<std::vector<std::string>>;

struct Heading {
  std::string text;
  std::size_t level = 2;
};

struct Paragraph {
  std::string text;
};

struct Code {
  std::vector<std::string> lines;
};

struct Item {
  std::string label, text;  ///< the label may be empty
};

struct List {
  std::vector<Item> items;
};

using Block = std::variant<Heading, Paragraph, Code, List, Table>;
using Document = std::vector<Block>;

inline Document& operator+=(Document& document, const Document& more) {
  document.insert(document.end(), more.begin(), more.end());
  return document;
}

inline Document operator+(Document document, const Document& more) { return document += more; }

std::string to_markdown(const Document& document);
std::string to_plain_text(const Document& document);

/// Each row as one line, with its columns in line with the others'.
std::vector<std::string> align_columns(const Table& table);

/// `text` on one line, with nothing in it that Markdown would act on.
std::string escape_markdown(std::string_view text);

}  // namespace krepro
