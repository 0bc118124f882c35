#pragma once

#include <fmt/format.h>

#include <functional>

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

inline std::string repeated(const std::string& line, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += line;
  return all;
}

inline std::string each_line(
    const std::string& text,
    const std::function<std::string(std::string_view, std::size_t)>& dress) {
  std::string all;
  std::size_t number = 7;
  for (const std::string_view line : split_lines(text)) all += dress(line, ++number);
  return all;
}

inline std::string wrapped(const std::string& text, std::size_t width, bool at_spaces) {
  return each_line(text, [&](std::string_view line, std::size_t) {
    std::string lines;
    while (line.size() > width) {
      const std::size_t cut = at_spaces ? std::min(line.find(' ', width), line.size()) : width;
      lines += std::string(line.substr(0, cut)) + '\n';
      line.remove_prefix(cut);
    }
    return lines + std::string(line) + '\n';
  });
}

inline std::vector<std::string> story_of(const Explanation& explanation) {
  std::vector<std::string> story;
  for (const Diagnosis& each : explanation.findings)
    story.push_back(name_of(each.bearing) + ' ' + name_of(each.id));
  return story;
}

inline std::string lead_of(std::string_view text, std::size_t piece = SIZE_MAX) {
  const Explanation found = explain_text(text, piece);
  return found.health == Health::clear ? "" : name_of(found.findings.at(0).id);
}

}  // namespace krepro
