#include "matrix/plan/plan.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "matrix/plan/container.hpp"
#include "matrix/plan/test_table.hpp"

namespace krepro {
namespace {

TestSpec reg_mr_spec(const RegMrTest& test, TestSpec spec) {
  std::vector<std::string> buffers, sizes;
  for (const BufferSize& size : test.sizes) sizes.push_back(size.name());
  for (const BufferKind buffer : test.buffers) {
    buffers.push_back(name_of(buffer));
    for (const BufferSize& size : test.sizes) spec.cases.push_back({buffer, size, spec.pressure});
  }
  spec.kind = test_row(kRegMr).kind;
  spec.options = {{"buffer", boost::join(buffers, ",")}, {"size", boost::join(sizes, ",")}};
  if (!test.device.empty()) spec.options.push_back({"device", test.device});
  spec.trials = test.trials;
  spec.timeout_s = test.timeout_s;
  return spec;
}

TestSpec row_spec(const Plan& plan, const TestRow& row, TestSpec spec) {
  const auto settings_in = [&](const std::string& table) {
    return plan.test_settings.contains(table) ? plan.test_settings.at(table) : TestSettings();
  };
  const TestSettings settings = settings_in(row.table);
  spec.kind = row.kind;
  for (const TestKey& key : row.keys) {
    const std::string value = value_of(key, key.table.empty() ? settings : settings_in(key.table));
    if (key.choices.empty() || value != key.usual)
      spec.options.push_back({boost::replace_all_copy(key.name, "_", "-"), value});
  }
  const BufferSize size{parse_size(spec.option("size")).value_or(kMiB)};
  for (const std::string& variant : row.variants)
    spec.cases.push_back(
        {.size = size, .pressure = spec.pressure, .test = row.kind.id, .variant = variant});
  spec.trials = settings.trials.value_or(row.trials);
  spec.timeout_s = settings.timeout_s;
  if (row.kind.checks_links) spec.wrap.clear();
  return spec;
}

TestSpec own_spec(const CustomTest& test, TestSpec spec) {
  spec.kind = {.id = kOwnTest,
               .role = TestRole::deciding,
               .program = "workload",
               .unit = test.unit,
               .better = test.better};
  spec.cases = {{.pressure = test.pressure, .test = kOwnTest, .variant = test.name}};
  spec.options = {{"command", test.command}};
  if (!test.fail_pattern.empty()) spec.options.push_back({"fail-pattern", test.fail_pattern});
  if (!test.measure.empty()) spec.options.push_back({"measure", test.measure});
  spec.trials = test.trials;
  spec.timeout_s = test.timeout_s;
  spec.node = test.node;
  if (!test.wrapped) spec.wrap.clear();
  return spec;
}

void add_rows(const Plan& plan, TestSpec base, bool are_probes, std::vector<TestSpec>& all) {
  const auto add = [&](bool with_nccl) {
    for (const TestRow& row : test_table()) {
      const TestKind& kind = row.kind;
      if (kind.id != kRegMr && plan.has(kind.id) && kind.is_probe == are_probes &&
          kind.uses_nccl == with_nccl)
        all.push_back(row_spec(plan, row, base));
    }
  };
  add(false);
  for (const std::string& nccl : plan.nccls) {
    base.nccl = nccl;
    add(true);
  }
}

void add_built_in(const Plan& plan, const TestSpec& base, std::vector<TestSpec>& all) {
  if (plan.has(kRegMr)) all.push_back(reg_mr_spec(plan.reg_mr, base));
  // The rest cost seconds a trial, and idle ones show little.
  if (base.pressure != PressureKind::none || plan.pressures.size() == 1)
    add_rows(plan, base, false, all);
}

void add_custom(const Plan& plan, TestSpec base, std::vector<TestSpec>& all) {
  for (const std::string& nccl : plan.nccls) {
    base.nccl = nccl;
    for (const CustomTest& test : plan.custom) {
      if (test.pressure == base.pressure) all.push_back(own_spec(test, base));
    }
  }
}

}  // namespace

std::vector<BootTarget> Plan::targets() const {
  if (!listed_targets.empty()) return listed_targets;
  std::vector<BootTarget> all;
  for (const PlannedKernel& kernel : kernels.empty() ? std::vector<PlannedKernel>(1) : kernels) {
    for (const std::string& cmdline : cmdlines) {
      for (const std::string& driver : drivers) all.push_back({kernel.name, cmdline, driver});
    }
  }
  return all;
}

std::size_t Plan::test_with(const std::string& nccl) const {
  const std::vector<TestSpec> all = tests();
  const auto found = std::ranges::find(all, nccl, &TestSpec::nccl);
  return found != all.end() ? static_cast<std::size_t>(found - all.begin()) : 0;
}

bool Plan::reboots() const {
  return backend().has_fleet && (boots > 1 || targets() != std::vector<BootTarget>(1));
}

std::vector<CellSpec> Plan::cells() const {
  std::vector<CellSpec> all;
  const std::vector<BootTarget> booted = targets();
  for (std::size_t target = 0; target < booted.size(); ++target) {
    const auto why_not =
        skipped.contains(target) ? std::optional(skipped.at(target)) : std::nullopt;
    for (const std::string& nccl : nccls) all.push_back({booted[target], nccl, target, why_not});
  }
  return all;
}

std::vector<TestSpec> Plan::tests() const {
  if (!stored_tests.empty()) return stored_tests;
  std::vector<TestSpec> all;
  TestSpec base{.floor_percent = floor_percent,
                .wrap = wrap,
                .environment = environment,
                .unwrap = container.empty() ? "" : kRemoveContainers};
  for (const PressureKind pressure :
       {PressureKind::none, PressureKind::ballast, PressureKind::cuda}) {
    base.pressure = pressure;
    if (std::ranges::count(pressures, pressure) > 0) add_built_in(*this, base, all);
    add_custom(*this, base, all);
  }
  base.pressure = PressureKind::none;
  add_rows(*this, base, true, all);
  return all;
}

bool Plan::has_nccl_test() const {
  return std::ranges::any_of(tests(), [](const TestSpec& test) { return test.kind.uses_nccl; });
}

void Plan::set_ranked_trials(int trials) {
  for (const TestRow& row : test_table()) {
    if (row.kind.is_ranked && !row.kind.checks_links && !row.kind.is_probe)
      test_settings[row.table].trials = trials;
  }
}

ClusterJob Plan::cluster_job(const fs::path& programs) const {
  ClusterJob job{
      .programs = programs, .kernels = kernels, .drivers = drivers, .reboots = reboots()};
  for (const TestSpec& test : tests()) job.tests.push_back(test.kind);
  std::ranges::copy_if(nccls, std::back_inserter(job.nccl_versions), is_nccl_version);
  return job;
}

}  // namespace krepro
