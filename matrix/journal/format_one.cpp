#include "matrix/journal/format_one.hpp"

namespace krepro {
namespace {

/// Its sizes were counts of bytes, under other names.
Json settings_of(const Json& test, const std::map<std::string, std::string>& keys) {
  Json settings = test;
  settings["keys"] = Json::object();
  for (const auto& [was, key] : keys) {
    if (!test.contains(was)) continue;
    settings["keys"][key] =
        test[was].is_string() ? test[was] : Json(exact_size(test[was].get<std::uint64_t>()));
  }
  return settings;
}

}  // namespace

void upgrade_header_of_format_one(Json& header) {
  Json& plan = header.at("plan");
  plan["backend_id"] = plan.value("backend", "local");
  plan["test_settings"] = {
      {"nccl",
       settings_of(plan.value("nccl_test", Json::object()), {{"size_bytes", "size"},
                                                             {"bandwidth_bytes", "bandwidth_size"},
                                                             {"transport", "transport"}})},
      {"fabric", settings_of(plan.value("fabric", Json::object()), {{"size_bytes", "size"}})}};
  if (Json search = plan["search"]; !search.is_null()) {
    plan["commands"] = search.value("commands", Json::object());
    search.update({{"type", "search"}, {"build_folder", plan["commands"].value("folder", "")}});
    search["prior"] = "steady-test";
    plan["goal"] = search;
  } else if (Json asked = plan["verification"]; !asked.is_null()) {
    plan["listed_targets"] = {asked.at("control"), asked.at("usual"), asked.at("bare")};
    if (asked.value("has_baseline", false)) plan["listed_targets"].push_back(Json::object());
    asked["type"] = "verification";
    plan["goal"] = asked;
  }
}

Json upgrade_entry_of_format_one(Json entry) {
  if (entry.at("type") != "booted" || !entry.contains("nodes")) return entry;
  for (Json& node : entry["nodes"]) {
    if (node.contains("exposures")) continue;
    Json kho = node.value("kho", Json::object());
    const Json lent = kho.value("lent_kib", Json());
    kho["figures"]["lent_kib"] = lent;
    node["exposures"]["kho"] = kho;
  }
  return entry;
}

}  // namespace krepro
