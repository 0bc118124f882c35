#include "reports/text/form.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace krepro {
namespace {

constexpr std::size_t kLongestLine = 1200, kMaxLines = 40;

/// So that one long line or table does not push out all that follows it.
struct Trim {
  void operator()(std::string& text) const { text = clip(text, kLongestLine); }
  void operator()(Heading& heading) const { (*this)(heading.text); }
  void operator()(Paragraph& paragraph) const { (*this)(paragraph.text); }
  void operator()(Item& item) const { (*this)(item.text); }
  void operator()(List& list) const { (*this)(list.items); }

  void operator()(Code& code) const {
    const std::size_t count = code.lines.size();
    (*this)(code.lines);
    if (count > kMaxLines)
      code.lines.push_back(fmt::format("[{} more lines are in the bundle]", count - kMaxLines));
  }

  template <typename Part>
  void operator()(std::vector<Part>& parts) const {
    if (parts.size() > kMaxLines) parts.resize(kMaxLines);
    for (Part& part : parts) (*this)(part);
  }
};

std::string fit(Document document, Markup markup, std::size_t limit) {
  const auto render = markup == Markup::markdown ? to_markdown : to_plain_text;
  for (Block& block : document) std::visit(Trim{}, block);
  std::string text = render(document);
  while (text.size() > limit && !document.empty()) {
    document.pop_back();
    text = render(document + Document{Paragraph{"The rest is in the bundle."}});
  }
  return text;
}

}  // namespace

std::string clip(std::string_view text, std::size_t size) {
  if (text.size() <= size) return std::string(text);
  std::size_t kept = size - 3;
  while (kept > 0 && (static_cast<unsigned char>(text[kept]) & 0xc0U) == 0x80) --kept;
  return std::string(text.substr(0, kept)) + "...";
}

std::string render_form(const Form& form) {
  constexpr std::size_t kKeptForEach = 1500;  // field that is yet to come, with its label
  std::string text =
      form.directions + "\nPaste each part into the box of its name, and see to every [FILL IN].\n";
  std::size_t to_come = form.fields.size();
  for (const Field& field : form.fields) {
    text += "\n===== " + field.label + " =====\n";
    const auto* line = std::get_if<std::string>(&field.content);
    const std::size_t room =
        form.limit - std::min(form.limit, text.size() + --to_come * kKeptForEach);
    text += line != nullptr ? clip(printable(*line), kLongestLine) + '\n'
                            : fit(std::get<Document>(field.content), form.markup, room);
  }
  return text;
}

}  // namespace krepro
