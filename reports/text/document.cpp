#include "reports/text/document.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace krepro {
namespace {

struct Markdown {
  std::string operator()(const Heading& heading) const {
    return std::string(heading.level, '#') + ' ' + escape_markdown(heading.text) + '\n';
  }
  std::string operator()(const Paragraph& paragraph) const {
    return escape_markdown(paragraph.text) + '\n';
  }

  std::string operator()(const Code& code) const {
    std::string text;
    for (const std::string& line : code.lines) text += printable(line) + '\n';
    std::string fence = "```";
    while (contains(text, fence)) fence += fence;
    return fence + "text\n" + text + fence + '\n';
  }

  std::string operator()(const List& list) const {
    std::string text;
    for (const Item& item : list.items)
      text += "- " + (item.label.empty() ? "" : "**" + escape_markdown(item.label) + ":** ") +
              escape_markdown(item.text) + '\n';
    return text;
  }

  std::string operator()(const Table& table) const {
    std::string text;
    for (const auto& row : table) {
      for (const std::string& value : row) text += "| " + escape_markdown(value) + ' ';
      text += "|\n";
      if (&row != &table.front()) continue;
      for (std::size_t i = 0; i < row.size(); ++i) text += "|---";
      text += "|\n";
    }
    return text;
  }
};

struct PlainText {
  std::string operator()(const Heading& heading) const { return printable(heading.text) + '\n'; }
  std::string operator()(const Paragraph& paragraph) const {
    return printable(paragraph.text) + '\n';
  }
  std::string operator()(const Table& table) const { return (*this)(Code{align_columns(table)}); }

  std::string operator()(const Code& code) const {
    std::string text;
    for (const std::string& line : code.lines) text += "  " + printable(line) + '\n';
    return text;
  }

  std::string operator()(const List& list) const {
    std::string text;
    for (const Item& item : list.items)
      text += printable("* " + (item.label.empty() ? "" : item.label + ": ") + item.text) + '\n';
    return text;
  }
};

std::string render(const Document& document, const auto& form) {
  std::string text;
  for (const Block& block : document) {
    const std::string part = std::visit(form, block);
    text += text.empty() || part.empty() ? part : '\n' + part;
  }
  return text;
}

}  // namespace

std::string to_markdown(const Document& document) { return render(document, Markdown{}); }
std::string to_plain_text(const Document& document) { return render(document, PlainText{}); }

std::vector<std::string> align_columns(const Table& table) {
  std::vector<std::size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::vector<std::string> lines;
  for (const auto& row : table) {
    std::string& line = lines.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:{}}", printable(row[i]), widths[i] + 2);
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

std::string escape_markdown(std::string_view text) {
  const std::string line = printable(text);
  const auto is_word = [&](std::size_t i) {
    return i < line.size() && std::isalnum(static_cast<unsigned char>(line[i])) != 0;
  };
  std::string escaped;
  for (std::size_t i = 0; i < line.size(); ++i) {
    // An underscore inside a word is inert, and names such as ibv_reg_mr should stay searchable.
    const bool inert = line[i] == '_' && is_word(i - 1) && is_word(i + 1);
    if (!inert && contains("\\`*_[]<>|~&#$@", line.substr(i, 1))) escaped += '\\';
    escaped += line[i];
  }
  return escaped;
}

}  // namespace krepro
