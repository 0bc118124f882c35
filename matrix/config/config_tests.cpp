#include "matrix/config/config_tests.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "matrix/config/config.hpp"
#include "matrix/plan/test_table.hpp"
#include "nodes/cluster/nccl_wheel.hpp"

namespace krepro {
namespace {

template <typename Test>
TomlValue::Readers with_trials_and_timeout(Test& test, TomlValue::Readers keys) {
  keys.emplace_back("trials", [&](const TomlValue& value) {
    test.trials = static_cast<int>(value.integer(1, kMaxTrials));
  });
  keys.emplace_back("timeout_seconds",
                    [&](const TomlValue& value) { test.timeout_s = value.timeout(); });
  return keys;
}

std::string read_key(const TestKey& key, const TomlValue& value) {
  if (!key.choices.empty()) return key.choices[value.choice(key.choices)];
  if (key.is_seconds) return std::to_string(value.timeout().count());
  const std::uint64_t bytes = value.size(key.least, key.most);
  if (bytes % key.multiple_of != 0)
    value.refuse(key.why_a_multiple, fmt::format("Give a multiple of {}", key.multiple_of));
  return exact_size(bytes);
}

std::string read_pattern(const TomlValue& value, bool needs_group) {
  const RE2 pattern(value.text(), RE2::Quiet);
  if (!pattern.ok())
    value.refuse("the pattern is not valid: " + pattern.error(),
                 "Write it in RE2's syntax, in single quotes");
  if (needs_group && pattern.NumberOfCapturingGroups() != 1) {
    value.refuse("'measure' needs one group, around the number",
                 R"(Write it like 'busbw: ([0-9.]+)')");
  }
  if (RE2::PartialMatch("", pattern))
    value.refuse("the pattern matches an empty line", "Narrow it, or leave it out");
  return pattern.pattern();
}

CustomTest read_custom(const TomlValue& table, const Plan& plan) {
  CustomTest test{.name = fmt::format("test {}", plan.custom.size() + 1)};
  table.read_table(with_trials_and_timeout(
      test,
      {{"name", [&](const TomlValue& value) { test.name = trim(value.text()); }},
       {"command", [&](const TomlValue& value) { test.command = value.command(); }},
       {"on",
        [&](const TomlValue& value) {
          const auto last = static_cast<std::int64_t>(plan.node_count()) - 1;
          test.node.reset();
          if (value.is_text() && !value.is("all"))
            value.refuse("'on' is not a rank", R"(Write a number from 0, or "all")");
          if (!value.is_text()) test.node = static_cast<std::size_t>(value.integer(0, last));
        }},
       {"pressure", [&](const TomlValue& value) { test.pressure = value.choice<PressureKind>(); }},
       {"wrapped", [&](const TomlValue& value) { test.wrapped = value.flag(); }},
       {"fail_pattern",
        [&](const TomlValue& value) { test.fail_pattern = read_pattern(value, false); }},
       {"measure", [&](const TomlValue& value) { test.measure = read_pattern(value, true); }},
       {"unit", [&](const TomlValue& value) { test.unit = trim(value.text()); }},
       {"better", [&](const TomlValue& value) { test.better = value.choice<Better>(); }}}));
  if (test.command.empty()) table.refuse("this test has no command", R"(Add: command = "...")");
  // A probe whose name is taken is left out.
  const auto has_its_name = [&](const TestRow& row) {
    return row.kind.id == test.name && (!row.kind.is_probe || plan.has(test.name));
  };
  if (test.name.empty() || test.name == kOwnTest ||
      std::ranges::any_of(test_table(), has_its_name) ||
      std::ranges::count(plan.custom, test.name, &CustomTest::name) > 0) {
    table.refuse(fmt::format("a test cannot be called '{}'", test.name),
                 "Give it a name that no other has");
  }
  return test;
}

void read_environment(const TomlValue& table, Environment& environment) {
  for (const auto& [name, value] : table.entries()) {
    if (!RE2::FullMatch(name, R"([A-Za-z_]\w*)")) {
      value.refuse(fmt::format("'{}' is no name for a variable", name),
                   "Use letters, digits and underscores");
    }
    environment[name] = value.text_or_integer();
  }
}

}  // namespace

TomlValue::Readers reg_mr_keys(RegMrTest& test) {
  return with_trials_and_timeout(
      test, {{"buffers",
              [&](const TomlValue& value) {
                test.buffers =
                    value.set_of([](const TomlValue& item) { return item.choice<BufferKind>(); });
              }},
             {"sizes",
              [&](const TomlValue& value) {
                test.sizes = value.set_of([](const TomlValue& item) {
                  return item.is("nccl") ? BufferSize{0, true} : BufferSize{item.size(1, kGiB)};
                });
              }},
             {"device", [&](const TomlValue& value) { test.device = trim(value.text()); }}});
}

std::map<std::string, TomlValue::Readers> test_tables(Plan& plan) {
  std::map<std::string, TomlValue::Readers> tables;
  for (const TestRow& row : test_table()) {
    if (row.kind.id == kRegMr) continue;
    TestSettings& settings = plan.test_settings[row.table];
    TomlValue::Readers& readers =
        tables.try_emplace(row.table, with_trials_and_timeout(settings, {})).first->second;
    for (const TestKey& key : row.keys) {
      if (!key.table.empty() && key.table != row.table) continue;
      if (std::ranges::count(readers, key.name, &TomlValue::Readers::value_type::first) > 0)
        continue;
      readers.emplace_back(key.name, [&](const TomlValue& value) {
        settings.keys[key.name] = read_key(key, value);
      });
    }
  }
  return tables;
}

TomlValue::Readers pressure_keys(Plan& plan) {
  return {
      {"kinds",
       [&](const TomlValue& value) {
         plan.pressures =
             value.set_of([](const TomlValue& item) { return item.choice<PressureKind>(); });
       }},
      {"floor_percent", [&](const TomlValue& value) { plan.floor_percent = value.number(1, 99); }}};
}

TomlValue::Readers workload_keys(Plan& plan) {
  return {{"wrap", [&](const TomlValue& value) { plan.wrap = value.command(); }},
          {"container",
           [&](const TomlValue& value) {
             const std::string image = value.text();
             plan.container = value.here([&] { return plan_container(image); });
           }},
          {"env", [&](const TomlValue& value) { read_environment(value, plan.environment); }},
          {"test", [&](const TomlValue& value) {
             for (const TomlValue& table : value.items()) {
               if (!table.is_table())
                 table.refuse("'test' is your own command",
                              "Write [[test]] and its keys, or choose built-in ones with 'tests'");
               plan.custom.push_back(read_custom(table, plan));
             }
           }}};
}

std::string plan_container(const std::string& image) {
  std::string name(trim(image));
  if (RE2::FullMatch(name, R"(\w[\w./:@-]*)")) return name;
  throw Error(fmt::format("'{}' is no name for an image", image),
              "Give it as docker images does; for a command of your own, set 'wrap'");
}

std::string plan_nccl(const std::string& name, const fs::path& base, const Plan& plan) {
  std::string text(trim(name));
  if (text.empty()) return std::string(kSystemNccl);
  if (const auto version = parse_nccl_version(text)) return *version;
  if (text == kSystemNccl || RE2::FullMatch(text, R"(python[0-9.]*)")) return text;
  // "~/" and "/" may be a guest's or a container's, which only the node can look up.
  const bool is_relative = !text.starts_with("~/") && !text.starts_with('/');
  if (is_relative) text = fs::absolute(base / text).lexically_normal();
  const bool is_here = is_relative || (plan.backend().is_this_machine && plan.wrap.empty() &&
                                       plan.container.empty());
  if (!is_here || fs::exists(expand_home(text))) return text;
  throw Error(fmt::format("there is no NCCL at {}", text),
              "Name a version such as 2.30.7, system, a libnccl.so.2, or a Python environment");
}

}  // namespace krepro
