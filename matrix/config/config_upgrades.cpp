#include <fmt/format.h>
#include <re2/re2.h>

#include "collectors/boot/cmdline_edit.hpp"
#include "matrix/config/config_ssh.hpp"
#include "matrix/config/config_upgrade_keys.hpp"
#include "nodes/ssh/ssh_backend.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

std::string read_mitigation(const TomlValue& item) {
  std::string argument(trim(item.text()));
  if (split(argument).size() != 1 || argument.starts_with('-'))
    item.refuse(fmt::format("'{}' is not one boot argument", argument),
                R"(List each by itself, as "cma" or "cma=128M")");
  item.here([&] {
    const CmdlineEdit checked(argument);
    ssh_backend().check_cmdline(argument);
  });
  return argument;
}

}  // namespace

Window parse_window(const std::string& text) {
  const std::string time = R"(([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?)";
  std::array<std::string, 6> parts;
  // With the dash that a word processor makes.
  if (!RE2::FullMatch(text, R"(\s*)" + time + R"(\s*(?:-|\x{2013})\s*)" + time + R"(\s*)",
                      &parts[0], &parts[1], &parts[2], &parts[3], &parts[4], &parts[5]))
    throw Error(fmt::format("'{}' is not a window", text),
                "Write two times on the 24-hour clock, such as 01:00-05:00");
  const auto part = [&](std::size_t i) { return parse_integer(parts.at(i)).value_or(0); };
  const Window window{part(0) * 1h + part(1) * 1min + part(2) * 1s,
                      part(3) * 1h + part(4) * 1min + part(5) * 1s};
  if (window.opens_s == window.closes_s)
    throw Error("the window closes as it opens", "Give two different times");
  return window;
}

std::string time_of_day(std::chrono::seconds since_midnight) {
  const std::chrono::hh_mm_ss time(since_midnight);
  return fmt::format("{:02}:{:02}", time.hours().count(), time.minutes().count()) +
         (time.seconds() == 0s ? "" : fmt::format(":{:02}", time.seconds().count()));
}

TomlValue::Readers verify_keys(VerifySettings& settings) {
  return {{"control_driver",
           [&](const TomlValue& value) {
             const std::string version(trim(value.text()));
             settings.control_driver = value.here([&] { return plan_driver(version); });
           }},
          {"mitigations",
           [&](const TomlValue& value) {
             if (!value.is_empty_list()) settings.mitigations = value.set_of(read_mitigation);
           }},
          {"confidence_percent",
           [&](const TomlValue& value) { settings.confidence = value.number(50, 99.99) / 100; }}};
}

std::string plan_accepted(const std::string& text) {
  constexpr std::size_t kShortest = 4;
  if (trim(text).size() >= kShortest) return std::string(trim(text));
  throw Error(fmt::format("'{}' would accept too much", text),
              "Give more of the regression's name, as krepro printed it");
}

TomlValue::Readers compare_keys(CompareSettings& settings) {
  return {{"accept",
           [&](const TomlValue& value) {
             if (value.is_empty_list()) return;
             settings.accepted = value.set_of([](const TomlValue& item) {
               const std::string text = item.text();
               return item.here([&] { return plan_accepted(text); });
             });
           }},
          {"boots", [&](const TomlValue& value) {
             settings.boots = static_cast<std::size_t>(value.integer(2, 1000));
           }}};
}

TomlValue::Readers nightly_keys(NightlySettings& settings) {
  return {{"window",
           [&](const TomlValue& value) {
             const std::string text = value.text();
             settings.window = value.here([&] { return parse_window(text); });
           }},
          {"notify", [&](const TomlValue& value) { settings.notify = value.command(); }},
          {"boot_without_power_cycle",
           [&](const TomlValue& value) { settings.boot_without_power_cycle = value.flag(); }},
          {"keep_nights", [&](const TomlValue& value) {
             settings.keep_nights = static_cast<std::size_t>(value.integer(1, 100'000));
           }}};
}

}  // namespace krepro
