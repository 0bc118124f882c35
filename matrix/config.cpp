#include "matrix/config.hpp"

#include <fmt/format.h>

#include "base/archive.hpp"
#include "lab/guest_kernel.hpp"
#include "matrix/toml_table.hpp"
#include "nodes/cmdline_edit.hpp"

namespace krepro {
namespace {

constexpr std::size_t kLargestConfig = 256 * kKiB;
constexpr std::size_t kMostNodes = 8;
constexpr std::size_t kMostCells = 1024;
constexpr std::int64_t kLongestTimeout = std::int64_t{24} * 3600;

constexpr const char* kUseGuests = R"(Boot it in a guest: --qemu IMAGE, or nodes = ["qemu"])";

PlannedKernel plan_kernel(const std::string& name, const fs::path& base, Backend backend) {
  if (backend == Backend::qemu) {
    const fs::path file = locate_kernel(name, base);
    return {name, file, sha256_of_file(file)};
  }
  const std::string running = collect_identity(Root()).release.value.value_or("");
  if (name == running) return {name};
  throw Error(fmt::format("this machine runs {}, and is never rebooted into '{}'", running, name),
              kUseGuests);
}

std::string plan_cmdline(const std::string& text, Backend backend) {
  const CmdlineEdit checked(text);
  if (backend == Backend::local && !trim(text).empty()) {
    throw Error(fmt::format("this machine is never rebooted, so it cannot take '{}'", text),
                kUseGuests);
  }
  return text;
}

/// Each item once, so that no batch is counted twice.
template <typename Read>
auto read_set(const TomlValue& list, const Read& read) {
  std::vector<std::invoke_result_t<Read, TomlValue>> values;
  for (const TomlValue& item : list.items()) {
    const auto value = read(item);
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return values;
}

class ConfigReader {
 public:
  ConfigReader(Plan& plan, const PlanOverrides& overrides, fs::path base)
      : plan_(plan), overrides_(overrides), base_(std::move(base)) {}

  void read(const toml::table& file) {
    if (file.contains("qemu")) plan_.backend = Backend::qemu;
    const std::vector<std::pair<std::string, TomlValue::Readers>> tables = {
        {"qemu", qemu()}, {"matrix", matrix()}, {"reg-mr", reg_mr()}, {"pressure", pressure()}};
    std::vector<std::string> all_keys = {"nodes"};
    TomlValue::Readers top = {{"nodes", [&](const auto& value) { read_nodes(value); }}};
    for (const auto& table : tables) {
      for (const auto& key : table.second) all_keys.push_back(table.first + '.' + key.first);
      top.emplace_back(table.first,
                       [&](const auto& value) { value.read_table(table.second, all_keys); });
    }
    TomlValue(file, "").read_table(top, all_keys);
  }

 private:
  void read_nodes(const TomlValue& value) {
    const std::vector<TomlValue> nodes = value.items();
    const auto backend = nodes.front().choice<Backend>();
    for (const TomlValue& node : nodes) {
      if (node.choice<Backend>() != backend || (backend == Backend::local && nodes.size() > 1)) {
        node.refuse("these nodes cannot form a cluster",
                    R"(Use ["local"], or "qemu" for each guest)");
      }
    }
    if (nodes.size() > kMostNodes) value.refuse("there are over 8 nodes", "List at most 8");
    if (overrides_.qemu_kernels.empty()) plan_.backend = backend;
    plan_.qemu.guests = nodes.size();
  }

  TomlValue::Readers matrix() {
    const auto no_such_axis = [](const TomlValue& value) {
      value.refuse("this krepro cannot switch drivers or NCCL", "Leave the line out");
    };
    return {
        {"kernel",
         [this](const TomlValue& value) {
           if (!overrides_.qemu_kernels.empty()) return;
           for (const TomlValue& item : value.items()) {
             const std::string name(trim(item.text()));
             plan_.kernels.push_back(
                 item.here([&] { return plan_kernel(name, base_, plan_.backend); }));
           }
         }},
        {"cmdline",
         [this](const TomlValue& value) {
           plan_.cmdlines.clear();
           for (const TomlValue& item : value.items()) {
             const std::string text = item.text();
             plan_.cmdlines.push_back(item.here([&] { return plan_cmdline(text, plan_.backend); }));
           }
         }},
        {"boots",
         [this](const TomlValue& value) {
           plan_.boots = static_cast<std::size_t>(value.integer(1, kMostBoots));
         }},
        {"driver", no_such_axis},
        {"nccl", no_such_axis},
    };
  }

  TomlValue::Readers reg_mr() {
    TestSpec& test = plan_.reg_mr;
    return {
        {"trials",
         [&](const TomlValue& value) {
           test.trials = static_cast<int>(value.integer(1, kMostTrials));
         }},
        {"buffers",
         [&](const TomlValue& value) {
           test.buffers =
               read_set(value, [](const TomlValue& item) { return item.choice<BufferKind>(); });
         }},
        {"sizes",
         [&](const TomlValue& value) {
           test.sizes = read_set(value, [](const TomlValue& item) {
             return item.is("nccl") ? BufferSize{0, true} : BufferSize{item.size(1, kGiB)};
           });
         }},
        {"device", [&](const TomlValue& value) { test.device = trim(value.text()); }},
        {"timeout_seconds",
         [&](const TomlValue& value) {
           test.timeout_s = std::chrono::seconds(value.integer(1, kLongestTimeout));
         }},
    };
  }

  TomlValue::Readers pressure() {
    return {
        {"kinds",
         [this](const TomlValue& value) {
           plan_.pressures =
               read_set(value, [](const TomlValue& item) { return item.choice<PressureKind>(); });
         }},
        {"floor_percent",
         [this](const TomlValue& value) { plan_.reg_mr.floor_percent = value.number(1, 99); }},
    };
  }

  TomlValue::Readers qemu() {
    QemuSettings& qemu = plan_.qemu;
    return {
        {"memory",
         [&](const TomlValue& value) { qemu.memory_bytes = value.size(256 * kMiB, 1024 * kGiB); }},
        {"cpus",
         [&](const TomlValue& value) {
           qemu.cpus = static_cast<std::size_t>(value.integer(1, 8));
         }},
        {"accelerator",
         [&](const TomlValue& value) { qemu.accelerator = value.choice<Accelerator>(); }},
        {"memlock",
         [&](const TomlValue& value) {
           if (!value.is("unlimited")) qemu.memlock_bytes = value.size(0, 1024 * kGiB);
         }},
        {"files",
         [&, this](const TomlValue& value) {
           qemu.files = read_set(value, [this](const TomlValue& item) { return guest_file(item); });
         }},
        {"setup", [&](const TomlValue& value) { qemu.setup = value.text(); }},
        {"boot_timeout_seconds",
         [&](const TomlValue& value) {
           qemu.boot_timeout_s = std::chrono::seconds(value.integer(1, kLongestTimeout));
         }},
    };
  }

  std::string guest_file(const TomlValue& item) const {
    const fs::path file = fs::absolute(base_ / expand_home(item.text()));
    if (fs::is_regular_file(file) && access(file.c_str(), R_OK) == 0) return file;
    item.refuse(file.string() + " is not a file that you can read", "Correct the path");
  }

  Plan& plan_;
  const PlanOverrides& overrides_;
  fs::path base_;
};

void apply(const PlanOverrides& overrides, Plan& plan) {
  for (const std::string& name : overrides.qemu_kernels) {
    plan.kernels.push_back(plan_kernel(name, ".", plan.backend));
  }
  if (!overrides.cmdlines.empty()) plan.cmdlines.clear();
  for (const std::string& text : overrides.cmdlines) {
    plan.cmdlines.push_back(plan_cmdline(text, plan.backend));
  }
  plan.reg_mr.trials = overrides.trials.value_or(plan.reg_mr.trials);
  plan.reg_mr.device = overrides.device.value_or(plan.reg_mr.device);
  plan.boots = overrides.boots.value_or(plan.boots);
}

void check_whole(const Plan& plan) {
  if (plan.backend == Backend::qemu && plan.kernels.empty()) {
    throw Error("guests need a kernel", "Add --qemu IMAGE, or 'kernel' under [matrix]");
  }
  if (plan.backend == Backend::local && plan.boots > 1) {
    throw Error("this machine is never rebooted, so it has one boot", "Leave 'boots' out");
  }
  if (plan.kernels.size() * plan.cmdlines.size() > kMostCells) {
    throw Error(fmt::format("the matrix has over {} cells", kMostCells), "Split it");
  }
}

}  // namespace

Config read_config(const fs::path& file) {
  try {
    return {file, read_file(file, kLargestConfig)};
  } catch (const std::system_error& error) {
    throw Error(error.what(),
                "Name a TOML matrix of at most 256 KiB; a kernel's image goes after --qemu");
  }
}

Plan make_plan(const std::optional<Config>& config, const PlanOverrides& overrides) {
  Plan plan;
  if (!overrides.qemu_kernels.empty()) plan.backend = Backend::qemu;
  if (config) {
    const toml::table table = parse_toml(config->text, config->file);
    // Most likely a failed save. Testing this machine in its place would answer another question.
    if (table.empty())
      throw Error("it has no settings", "Fill it in, or leave it out").at(config->file);
    ConfigReader(plan, overrides, config->file.parent_path()).read(table);
  }
  apply(overrides, plan);
  check_whole(plan);
  return plan;
}

}  // namespace krepro
