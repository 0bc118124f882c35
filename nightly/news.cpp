#include "nightly/news.hpp"

#include <fmt/format.h>

#include <span>

namespace krepro {
namespace {

constexpr std::ptrdiff_t kWeek = 7;

/// By whether it is of the matrix, and its name.
using LastGrades = std::map<std::pair<bool, std::string>, Grade>;

LastGrades last_grades(std::span<const Night> nights) {
  LastGrades grades;
  for (const Night& night : nights) {
    for (const NightJob& job : night.jobs) {
      for (const NightResult& result : job.results) {
        if (result.grade != Grade::skipped)
          grades[{job.kind == JobKind::matrix, result.name}] = result.grade;
      }
    }
  }
  return grades;
}

void add_verdicts(const NightJob& job, const LastGrades& grades, std::vector<std::string>& news) {
  const bool of_matrix = job.kind == JobKind::matrix;
  for (const NightResult& result : job.results) {
    const auto last = grades.find({of_matrix, result.name});
    const bool is_first = last == grades.end();
    if (result.grade == Grade::skipped ||
        (is_first ? of_matrix && is_good(result.grade) : last->second == result.grade))
      continue;
    news.push_back(fmt::format("{}: {}{}{}", result.name, name_of(result.grade),
                               is_first ? "" : ", and was " + name_of(last->second),
                               is_good(result.grade) ? "" : " (" + result.reason + ')'));
  }
}

}  // namespace

std::vector<std::string> news_of(const Nights& nights) {
  const Night& night = nights.back();
  const std::span<const Night> earlier(nights.begin(), nights.end() - 1);
  const Night before = earlier.empty() ? Night() : earlier.back();
  std::vector<std::string> news = before.untold;
  if (!night.away.empty() && night.away != before.away)
    news.push_back(fmt::format("Not home: {}. See krepro status.", fmt::join(night.away, ", ")));
  if (night.state == NightState::stopped && before.state != NightState::stopped)
    news.push_back("The night stopped: " + night.reason);
  const LastGrades grades = last_grades(earlier);
  for (const NightJob& job : night.jobs) add_verdicts(job, grades, news);

  const auto ran_matrix = [](const Night& each) {
    return !each.jobs.empty() &&
           std::ranges::any_of(each.jobs[0].results, [](const NightResult& result) {
             return is_good(result.grade) || is_bad(result.grade);
           });
  };
  const auto untested = std::find_if(nights.rbegin(), nights.rend(), ran_matrix) - nights.rbegin();
  if (untested > 0 && untested % kWeek == 0)
    news.push_back(
        fmt::format("The matrix has had no verdict for {} nights. {}", untested, night.reason));
  return news;
}

}  // namespace krepro
