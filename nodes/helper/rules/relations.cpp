#include "nodes/helper/rules/relations.hpp"

#include "base/debian_version.hpp"

namespace krepro {
namespace {

bool is_met(const Relation& relation, const Packages& packages) {
  const auto found = packages.find(relation.name);
  return found != packages.end() && found->second.is_installed() &&
         relation.allows(found->second.version);
}

}  // namespace

bool Relation::allows(const std::string& other_version) const {
  if (comparison.empty()) return true;
  if (is_older_version(other_version, version)) return comparison.starts_with('<');
  if (is_older_version(version, other_version)) return comparison.starts_with('>');
  return comparison.ends_with('=');
}

std::vector<std::vector<Relation>> parse_depends(std::string_view field) {
  std::vector<std::vector<Relation>> all;
  for (const std::string_view choice : split(field, ",")) {
    std::vector<Relation> alternatives;
    for (const std::string_view text : split(choice, "|")) {
      const auto words = split(text, " \n()");
      if (words.empty()) continue;
      alternatives.push_back({std::string(words[0].substr(0, words[0].find(':'))),
                              std::string(words.size() == 3 ? words[1] : ""),
                              std::string(words.size() == 3 ? words[2] : "")});
    }
    if (!alternatives.empty()) all.push_back(std::move(alternatives));
  }
  return all;
}

bool allows_version(std::string_view depends, const std::string& name, const std::string& version) {
  return std::ranges::all_of(parse_depends(depends), [&](const std::vector<Relation>& choice) {
    return std::ranges::any_of(
        choice, [&](const Relation& each) { return each.name != name || each.allows(version); });
  });
}

std::set<std::string> still_needed(const std::set<std::string>& changing, const Packages& now,
                                   const Packages& after, Words dependents) {
  std::set<std::string> needed;
  const auto will_be_met = [&](const Relation& each) {
    return is_met(each, changing.contains(each.name) && !needed.contains(each.name) ? after : now);
  };
  while (!dependents.empty()) {
    const std::string depends = now.at(dependents.back()).depends;
    dependents.pop_back();
    for (const std::vector<Relation>& choice : parse_depends(depends)) {
      const auto met =
          std::ranges::find_if(choice, [&](const Relation& each) { return is_met(each, now); });
      if (met == choice.end() || std::ranges::any_of(choice, will_be_met)) continue;
      needed.insert(met->name);
      dependents.push_back(met->name);
    }
  }
  return needed;
}

}  // namespace krepro
