#pragma once

#include <fmt/format.h>

#include "diagnosis/explain.hpp"

namespace krepro {

inline Explanation explain_text(std::string_view text, std::size_t piece = SIZE_MAX,
                                const Checkup& nodes = {}) {
  LogReader reader("log");
  for (; !text.empty(); text.remove_prefix(std::min(piece, text.size())))
    reader.feed(text.substr(0, piece));
  return explain({reader.finish()}, nodes);
}

inline std::string prefixed(const std::string& prefix, const std::string& text) {
  std::string all;
  for (const std::string_view line : split_lines(text)) all += fmt::format("{}{}\n", prefix, line);
  return all;
}

inline std::string lead_of(std::string_view text, std::size_t piece = SIZE_MAX) {
  const Explanation found = explain_text(text, piece);
  return found.health == Health::clear ? "" : name_of(found.findings.at(0).id);
}

}  // namespace krepro
