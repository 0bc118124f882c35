// Command-line options, with the ones that every reproducer takes.
#pragma once

#include <getopt.h>

#include <charconv>
#include <functional>
#include <sstream>

#include "report.hpp"

namespace repro {

struct Option {
  const char* name;
  const char* value;  ///< its placeholder in the help; null for a flag
  const char* help;
  std::function<void(const std::string&)> take;  ///< throws std::invalid_argument
  const char* variable = nullptr;                ///< of the environment, that gives its default
};

template <typename Number>
Number parse_number(std::string_view text, Number least, Number most) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end() && number >= least && number <= most) return number;
  std::ostringstream message;
  message << "expected a number from " << least << " to " << most;
  throw std::invalid_argument(message.str());
}

/// Bytes, or with K, M or G for KiB, MiB or GiB.
inline std::size_t parse_size(std::string_view text) {
  constexpr std::size_t kLargest = std::size_t{1} << 30U;
  const std::size_t suffix = std::string_view("KMG").find(text.empty() ? ' ' : text.back());
  const std::size_t shift = suffix == std::string_view::npos ? 0 : 10 * (suffix + 1);
  if (shift != 0) text.remove_suffix(1);
  try {
    return parse_number<std::size_t>(text, 1, kLargest >> shift) << shift;
  } catch (const std::invalid_argument&) {
    throw std::invalid_argument("expected a size up to 1G, such as 4096, 512K or 1M");
  }
}

inline std::vector<std::string> parse_list(const std::string& text) {
  std::vector<std::string> items;
  std::istringstream stream(text);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  if (items.empty()) throw std::invalid_argument("expected at least one value");
  return items;
}

inline std::size_t parse_choice(std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  std::string message = "expected one of:";
  for (const std::string_view choice : choices) message.append(" ").append(choice);
  throw std::invalid_argument(message);
}

struct CommonOptions {
  int trials = 20;
  PressureKind pressure = PressureKind::ballast;
  double floor_percent = 8;
  std::chrono::seconds timeout = 2min;
  Format format = Format::text;

  std::vector<Option> table() {
    return {
        {"trials", "N", "trials in each batch",
         [this](const auto& text) { trials = parse_number(text, 1, 10000); }},
        {"pressure", "KIND",
         "none; ballast (the default), which the kernel may take back; or cuda, which it may not",
         [this](const auto& text) {
           pressure = static_cast<PressureKind>(parse_choice(text, kPressureNames));
         }},
        {"floor", "PERCENT", "share of RAM that the ballast leaves free (8)",
         [this](const auto& text) { floor_percent = parse_number(text, 1.0, 99.0); }},
        {"timeout", "SECONDS", "for each stage of a trial (120)",
         [this](const auto& text) {
           timeout = std::chrono::seconds(parse_number(text, 1, 86400));
         }},
        {"json", nullptr, "print one JSON document",
         [this](const auto&) { format = Format::json; }},
        {"steps", nullptr, "print a JSON line for each event, then wait for a byte on stdin",
         [this](const auto&) { format = Format::steps; }},
    };
  }
};

/// A mistake is "could not run", so that it accuses no kernel.
[[noreturn]] inline void refuse_usage(const char* program, const std::string& why) {
  std::fprintf(stderr, "%s: %s. See --help.\n", program, why.c_str());
  std::exit(kExitCouldNotRun);
}

inline void print_help(const char* purpose, const std::vector<Option>& options) {
  std::printf("%s\nExits 0 (pass), 1 (fail) or 125 (could not run).\n\n", purpose);
  for (const Option& each : options) {
    std::printf("  --%-14s %-9s %s", each.name, each.value != nullptr ? each.value : "", each.help);
    if (each.variable != nullptr) std::printf(" ($%s)", each.variable);
    std::puts("");
  }
}

/// Exits on --help or a mistake.
inline void parse_options(int argc, char** argv, const char* purpose, CommonOptions& common,
                          std::vector<Option> options) {
  for (Option& option : common.table()) options.push_back(std::move(option));
  options.push_back({"help", nullptr, "print this", [&](const auto&) {
                       print_help(purpose, options);
                       std::exit(kExitPass);
                     }});
  std::vector<::option> table(options.size() + 1);
  std::ranges::transform(options, table.begin(), [](const Option& each) {
    return ::option{each.name, each.value != nullptr ? required_argument : no_argument, nullptr, 0};
  });
  const auto take = [&](const Option& option, const std::string& source, const char* value) {
    try {
      option.take(value);
    } catch (const std::invalid_argument& error) {
      refuse_usage(argv[0], source + " '" + value + "': " + error.what());
    }
  };
  for (const Option& option : options) {
    const char* value = option.variable != nullptr ? std::getenv(option.variable) : nullptr;
    if (value != nullptr && *value != '\0') take(option, option.variable, value);
  }
  for (int index = 0, got = 0; (got = getopt_long(argc, argv, "", table.data(), &index)) != -1;) {
    if (got != 0) refuse_usage(argv[0], "bad usage");
    const Option& option = options[static_cast<std::size_t>(index)];
    take(option, std::string("--") + option.name, optarg != nullptr ? optarg : "");
  }
  if (optind < argc) refuse_usage(argv[0], std::string("unexpected argument ") + argv[optind]);
}

inline int run_main(int (*run)(int, char**), int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return kExitCouldNotRun;
  }
}

}  // namespace repro
