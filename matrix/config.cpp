#include "matrix/config.hpp"

#include <fmt/format.h>

#include "base/archive.hpp"
#include "lab/guest_kernel.hpp"
#include "matrix/config_tests.hpp"
#include "nodes/cmdline_edit.hpp"

namespace krepro {
namespace {

constexpr std::size_t kLargestConfig = 256 * kKiB;
constexpr std::size_t kMostCells = 1024;
/// Soft-RoCE in emulation moves megabytes a second, not gigabytes.
constexpr std::uint64_t kGuestTransfer = 4 * kMiB;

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

/// The defaults that depend on what the nodes are.
void suit_nodes(Plan& plan) {
  if (plan.node_count() > 1) {
    plan.built_in = {TestKind::reg_mr, TestKind::allreduce, TestKind::graph, TestKind::fabric};
  }
  if (plan.backend == Backend::qemu)
    plan.fabric.size_bytes = plan.nccl_test.bandwidth_bytes = kGuestTransfer;
}

class ConfigReader {
 public:
  ConfigReader(Plan& plan, const PlanOverrides& overrides, fs::path base)
      : plan_(plan), overrides_(overrides), base_(std::move(base)) {}

  void read(const toml::table& file) {
    if (file.contains("qemu")) plan_.backend = Backend::qemu;
    if (const toml::node* nodes = file.get("nodes")) read_nodes(TomlValue(*nodes, "nodes"));
    plan_.qemu.guests = overrides_.guests.value_or(plan_.qemu.guests);
    suit_nodes(plan_);

    const std::vector<std::pair<std::string, TomlValue::Readers>> tables = {
        {"qemu", qemu()},
        {"matrix", matrix()},
        {"reg-mr", reg_mr_keys(plan_.reg_mr)},
        {"nccl", nccl_keys(plan_.nccl_test)},
        {"fabric", fabric_keys(plan_.fabric)},
        {"pressure", pressure_keys(plan_)}};
    TomlValue::Readers top = workload_keys(plan_);
    top.emplace_back("nodes", [](const TomlValue&) {});
    top.emplace_back("tests", [this](const TomlValue& value) { read_built_in(value); });
    std::vector<std::string> all_keys;
    for (const auto& key : top) all_keys.push_back(key.first);
    for (const auto& table : tables) {
      for (const auto& key : table.second) all_keys.push_back(table.first + '.' + key.first);
      top.emplace_back(table.first,
                       [&](const auto& value) { value.read_table(table.second, all_keys); });
    }
    TomlValue(file, "").read_table(top, all_keys);
  }

 private:
  void read_built_in(const TomlValue& value) {
    plan_.built_in.clear();
    if (value.is_empty_list()) return;
    plan_.built_in = value.set_of([](const TomlValue& item) {
      const std::string name = item.text();
      return item.here([&] { return parse_built_in(name); });
    });
  }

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
    if (overrides_.qemu_kernels.empty() && !overrides_.guests) plan_.backend = backend;
    plan_.qemu.guests = nodes.size();
  }

  TomlValue::Readers matrix() {
    const auto no_such_axis = [](const TomlValue& value) {
      value.refuse("this krepro cannot switch drivers", "Leave the line out");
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
        {"nccl",
         [this](const TomlValue& value) {
           if (!overrides_.nccls.empty()) return;
           plan_.nccls = value.set_of([this](const TomlValue& item) {
             const std::string name = item.text();
             return item.here([&] { return plan_nccl(name, base_, plan_); });
           });
         }},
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
           qemu.files = value.set_of([this](const TomlValue& item) { return guest_file(item); });
         }},
        {"setup", [&](const TomlValue& value) { qemu.setup = value.text(); }},
        {"boot_timeout_seconds",
         [&](const TomlValue& value) { qemu.boot_timeout_s = value.timeout(); }},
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
  if (!overrides.nccls.empty()) plan.nccls.clear();
  for (const std::string& name : overrides.nccls) add_once(plan.nccls, plan_nccl(name, ".", plan));
  if (!overrides.tests.empty()) plan.built_in.clear();
  for (const std::string& name : overrides.tests) add_once(plan.built_in, parse_built_in(name));
  for (const auto& [name, value] : overrides.environment) plan.environment[name] = value;
  if (overrides.trials) plan.reg_mr.trials = plan.nccl_test.trials = *overrides.trials;
  plan.reg_mr.device = overrides.device.value_or(plan.reg_mr.device);
  plan.boots = overrides.boots.value_or(plan.boots);
}

void check_tests(const Plan& plan) {
  for (const TestKind kind : plan.built_in) {
    if (kind == TestKind::reg_mr || plan.node_count() > 1) continue;
    throw Error(name_of(kind) + " needs two nodes or more",
                "List them in 'nodes', or add --guests 2");
  }
  if (plan.tests().empty())
    throw Error("there is nothing to run", "Name some 'tests', or add a [[test]]");
  if (plan.varies_nccl() && plan.custom.empty() && std::ranges::none_of(plan.built_in, runs_nccl)) {
    throw Error("no test here uses NCCL",
                "Run allreduce or graph on two nodes or more, add a [[test]], or leave 'nccl' out");
  }
}

void check_whole(const Plan& plan) {
  if (plan.backend == Backend::qemu && plan.kernels.empty()) {
    throw Error("guests need a kernel", "Add --qemu IMAGE, or 'kernel' under [matrix]");
  }
  if (plan.backend == Backend::local && plan.boots > 1) {
    throw Error("this machine is never rebooted, so it has one boot", "Leave 'boots' out");
  }
  if (plan.kernels.size() * plan.cmdlines.size() * plan.nccls.size() > kMostCells) {
    throw Error(fmt::format("the matrix has over {} cells", kMostCells), "Split it");
  }
  check_tests(plan);
}

}  // namespace

Environment nccl_variables() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t equals = text.find('=');
    if (text.starts_with("NCCL_") && equals < text.size() - 1)
      variables[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return variables;
}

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
  if (!overrides.qemu_kernels.empty() || overrides.guests) plan.backend = Backend::qemu;
  const toml::table table = config ? parse_toml(config->text, config->file) : toml::table();
  // Most likely a failed save. Testing this machine in its place would answer another question.
  if (config && table.empty())
    throw Error("it has no settings", "Fill it in, or leave it out").at(config->file);
  ConfigReader(plan, overrides, config ? config->file.parent_path() : ".").read(table);
  apply(overrides, plan);
  check_whole(plan);
  return plan;
}

}  // namespace krepro
