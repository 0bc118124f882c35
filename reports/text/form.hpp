// A tracker's form, filled in, as a text file with one part for each of its boxes.
#pragma once

#include "reports/text/document.hpp"

namespace krepro {

enum class Markup { plain, markdown };

struct Field {
  std::string label;
  std::variant<std::string, Document> content;  ///< a line or a choice, or else a text
};

struct Form {
  std::string directions;
  Markup markup;
  std::size_t limit;  ///< on the characters of all its fields together
  std::vector<Field> fields;
};

/// What is too long is cut between blocks, and says so.
std::string render_form(const Form& form);

/// At most `size` bytes of whole characters, with "..." for what is cut.
std::string clip(std::string_view text, std::size_t size);

}  // namespace krepro
