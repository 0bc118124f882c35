#include "nightly/night_history.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "base/json.hpp"
#include "nightly/retry.hpp"
#include "reports/text/templates.hpp"

namespace krepro {
namespace {

/// Any that is not one of page.css's own has the colour of its kind.
std::string style_of(Grade grade) {
  return is_good(grade) ? "pass" : is_bad(grade) ? "fail" : name_of(grade);
}

std::string about_night(const Night& night) {
  std::vector<std::string> parts;
  if (night.state == NightState::running || night.state == NightState::stopped)
    parts.emplace_back(night.state == NightState::running ? "not over" : "stopped");
  if (!night.reason.empty()) parts.push_back(night.reason);
  if (!night.away.empty())
    parts.push_back(fmt::format("not home: {}", fmt::join(night.away, ", ")));
  return fmt::format("{}", fmt::join(parts, ": "));
}

/// By night, for each cell that the matrix has ever had.
using Rows = std::map<std::string, std::vector<const NightResult*>>;

Rows matrix_rows(const Nights& nights) {
  Rows rows;
  for (std::size_t i = 0; i < nights.size(); ++i) {
    for (const NightJob& job : nights[i].jobs) {
      if (job.tests_a_release() || job.run.empty()) continue;
      for (const NightResult& result : job.results)
        rows.try_emplace(result.name, nights.size()).first->second[i] = &result;
    }
  }
  return rows;
}

/// The first failure since it last passed. Empty if it passes.
std::string failing_since(const std::vector<const NightResult*>& row, const Nights& nights) {
  std::string since;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (row[i] != nullptr && is_good(row[i]->grade)) since.clear();
    if (row[i] != nullptr && is_bad(row[i]->grade) && since.empty()) since = nights[i].date;
  }
  return since;
}

/// Newest first. Nights in a row that are alike share one box, which keeps a long history light.
Data strip_of(const Nights& nights,
              const std::function<std::pair<Grade, std::string>(std::size_t)>& of) {
  kainjow::mustache::list boxes;
  for (std::size_t end = nights.size(); end > 0;) {
    const auto [grade, about] = of(end - 1);
    std::size_t first = end - 1;
    while (first > 0 && of(first - 1).first == grade) --first;
    const std::string dates =
        nights[first].date + (end - first > 1 ? " to " + nights[end - 1].date : "");
    boxes.emplace_back(
        Object{{"style", style_of(grade)},
               {"nights", std::to_string(end - first)},
               {"title", text_of(fmt::format("{}: {}. {}", dates, name_of(grade), about))}});
    end = first;
  }
  return boxes;
}

Data rows_of(const Rows& rows, const Nights& nights) {
  kainjow::mustache::list list = {Object{
      {"name", "The whole night"}, {"since", ""}, {"boxes", strip_of(nights, [&](std::size_t i) {
                                                     return std::pair(nights[i].grade(),
                                                                      about_night(nights[i]));
                                                   })}}};
  for (const auto& row : rows) {
    const std::string since = failing_since(row.second, nights);
    list.emplace_back(Object{{"name", text_of(row.first)},
                             {"since", text_of(since.empty() ? "" : "failing since " + since)},
                             {"boxes", strip_of(nights, [&](std::size_t i) {
                                const NightResult* result = row.second[i];
                                return result != nullptr ? std::pair(result->grade, result->reason)
                                                         : std::pair(Grade::skipped, std::string());
                              })}});
  }
  return list;
}

Data trends_of(const Rows& rows, std::size_t nights) {
  std::map<std::string, std::vector<std::pair<std::size_t, const NightFigure*>>> series;
  for (const auto& [name, row] : rows) {
    for (std::size_t i = 0; i < nights; ++i) {
      if (row[i] == nullptr) continue;
      for (const NightFigure& figure : row[i]->figures)
        series[name + ": " + figure.test].emplace_back(i, &figure);
    }
  }
  return list_of(series, [&](const auto& each) {
    double top = 1e-9;
    for (const auto& [night, figure] : each.second) top = std::max(top, figure->value);
    std::string points;
    for (const auto& [night, figure] : each.second)
      points += fmt::format("{:.0f},{:.0f} ",
                            1000 * (static_cast<double>(night) + 0.5) / static_cast<double>(nights),
                            1000 * (1 - figure->value / top));
    const NightFigure& last = *each.second.back().second;
    return Object{{"name", text_of(each.first)},
                  {"top", fmt::format("{:.3g}", top)},
                  {"last", text_of(fmt::format("{:.3g} {}", last.value, last.unit))},
                  {"latest", last_line(fmt::format("{}", fmt::join(split(points), "\n")))},
                  {"points", points}};
  });
}

/// The releases that nights have compared, in order, each beside its baseline.
Data compared_of(const Nights& nights) {
  constexpr std::size_t kMaxReleases = 20;
  std::map<std::string, std::vector<std::pair<const NightResult*, const NightFigure*>>> series;
  for (const Night& night : nights) {
    for (const NightJob& job : night.jobs) {
      for (const NightResult& result : job.results) {
        for (const NightFigure& figure : result.figures) {
          if (figure.baseline) series[figure.test].emplace_back(&result, &figure);
        }
      }
    }
  }
  return list_of(series, [&](const auto& each) {
    const auto shown = std::span(each.second).last(std::min(each.second.size(), kMaxReleases));
    double top = 1e-9;
    for (const auto& [result, figure] : shown)
      top = std::max({top, figure->value, *figure->baseline});
    const auto pair = [&](const auto& point) {
      const auto& [result, figure] = point;
      const auto place = static_cast<double>(&point - shown.data()) + 0.5;
      return Object{{"x", fmt::format("{:.0f}", 1000 * place / static_cast<double>(shown.size()))},
                    {"baseline", fmt::format("{:.0f}", 1000 * (1 - *figure->baseline / top))},
                    {"candidate", fmt::format("{:.0f}", 1000 * (1 - figure->value / top))},
                    {"title", text_of(fmt::format("{}: {}, against {}", result->name,
                                                  show_amount(figure->value, figure->unit),
                                                  show_amount(*figure->baseline, "")))}};
    };
    return Object{{"name", text_of(each.first + ", " + shown.back().second->unit)},
                  {"top", show_amount(top, "")},
                  {"latest", text_of(shown.back().first->name)},
                  {"pairs", list_of(shown, pair)}};
  });
}

Data result_data(const Night& night, const NightJob& job, const NightResult& result) {
  return Object{{"date", text_of(night.date)},      {"name", text_of(result.name)},
                {"style", style_of(result.grade)},  {"grade", name_of(result.grade)},
                {"reason", text_of(result.reason)}, {"run", text_of(job.run)}};
}

/// The latest word on each, newest first.
Data releases_of(const Nights& nights) {
  kainjow::mustache::list list;
  std::set<std::string> seen;
  for (auto night = nights.rbegin(); night != nights.rend(); ++night) {
    for (const NightJob& job : night->jobs) {
      if (!job.tests_a_release() || job.results.empty() || !seen.insert(job.name()).second)
        continue;
      for (const NightResult& result : job.results)
        list.push_back(result_data(*night, job, result));
    }
  }
  return list;
}

/// XML takes only whole characters, and a node's text may have others.
Data xml_text(const std::string& text) {
  return parse_json(dump_json(printable(text))).get<std::string>();
}

}  // namespace

std::string render_history_page(const Nights& nights) {
  const Night& last = nights.back();
  const Rows rows = matrix_rows(nights);
  kainjow::mustache::list latest;
  for (const NightJob& job : last.jobs) {
    for (const NightResult& result : job.results) latest.push_back(result_data(last, job, result));
  }
  return render_template("history.html",
                         Object{{"style", template_called("page.css")},
                                {"word", boost::to_upper_copy(name_of(last.grade()))},
                                {"verdict", style_of(last.grade())},
                                {"first", text_of(nights.front().date)},
                                {"date", text_of(last.date)},
                                {"about", text_of(about_night(last))},
                                {"count", count_of(nights.size(), "night")},
                                {"notes", list_of(last.notes, text_of)},
                                {"latest", latest},
                                {"rows", rows_of(rows, nights)},
                                {"releases", releases_of(nights)},
                                {"compared", compared_of(nights)},
                                {"trends", trends_of(rows, nights.size())}});
}

std::string render_junit(const Night& night) {
  kainjow::mustache::list cases;
  std::map<std::string, std::size_t> counts;
  const auto add = [&](const std::string& group, const std::string& name, const std::string& tag,
                       const std::string& message) {
    ++counts[tag];
    cases.emplace_back(Object{{"group", group},
                              {"name", xml_text(name)},
                              {"tag", tag.empty() ? Data(false) : Data(tag)},
                              {"message", xml_text(message)}});
  };
  for (const NightJob& job : night.jobs) {
    for (const NightResult& result : job.results) {
      const Grade grade = result.grade;
      add(name_of(job.kind), result.name,
          is_good(grade)            ? ""
          : is_bad(grade)           ? "failure"
          : grade == Grade::skipped ? "skipped"
                                    : "error",
          name_of(grade) + ": " + result.reason);
    }
  }
  if (!about_night(night).empty() ||
      (!is_good(night.grade()) && counts["failure"] + counts["error"] == 0))
    add("night", "the night ran to its end", "error",
        name_of(night.grade()) + ": " + about_night(night));
  return render_template("junit.xml", Object{{"date", xml_text(night.date)},
                                             {"tests", std::to_string(cases.size())},
                                             {"failures", std::to_string(counts["failure"])},
                                             {"errors", std::to_string(counts["error"])},
                                             {"skipped", std::to_string(counts["skipped"])},
                                             {"cases", cases}});
}

std::string render_night(const Night& night) {
  std::string text = printable(trim(fmt::format("{}  {}  {}", night.date,
                                                boost::to_upper_copy(name_of(night.grade())),
                                                about_night(night)))) +
                     '\n';
  for (const NightJob& job : night.jobs) {
    for (const NightResult& result : job.results)
      text += printable(fmt::format("  {:13}{}{}", name_of(result.grade), result.name,
                                    is_good(result.grade) ? "" : ": " + result.reason)) +
              '\n';
  }
  for (const NightJob& job : night.jobs) {
    for (const std::string& line : how_to_retry(job)) text += "  " + printable(line) + '\n';
  }
  for (const std::string& note : night.notes) text += "  note: " + printable(note) + '\n';
  return text;
}

std::string render_nights_json(const Nights& nights, const std::optional<Window>& enabled,
                               const fs::path& page) {
  Json json = {{"window",
                enabled ? Json(time_of_day(enabled->opens_s) + '-' + time_of_day(enabled->closes_s))
                        : Json()},
               {"page", fs::exists(page) ? Json(page.string()) : Json()},
               {"nights", Json::array()}};
  for (const Night& night : nights) {
    json["nights"].push_back(night);
    json["nights"].back()["verdict"] = night.grade();
  }
  return dump_json(json, 2) + '\n';
}

}  // namespace krepro
