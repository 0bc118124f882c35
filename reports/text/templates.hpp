// The Mustache templates in reports/page, which escape all that they are given.
#pragma once

#include <kainjow/mustache.hpp>
#include <span>

#include "base/embedded.hpp"
#include "base/text.hpp"

namespace krepro {

std::span<const EmbeddedFile> page_templates();

using Data = kainjow::mustache::data;
using Object = kainjow::mustache::object;

inline std::string template_called(std::string_view name) {
  return std::string(std::ranges::find(page_templates(), name, &EmbeddedFile::name)->content);
}

inline std::string render_template(std::string_view name, const Data& data) {
  return kainjow::mustache::mustache(template_called(name)).render(data);
}

Data list_of(const auto& items, const auto& convert) {
  kainjow::mustache::list list;
  for (const auto& item : items) list.emplace_back(convert(item));
  return list;
}

inline Data text_of(const std::string& text) { return printable(text); }

}  // namespace krepro
