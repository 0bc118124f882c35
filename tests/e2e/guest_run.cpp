#include "tests/e2e/guest_run.hpp"

namespace krepro {
namespace {

std::string path_printed_by(const std::vector<std::string>& argv) {
  const Finished finished = run_command({argv}, 1h);
  if (!finished.succeeded()) throw std::runtime_error(finished.errors);
  return last_line(finished.output);
}

}  // namespace

std::string kho_on_kernel() {
  return path_printed_by({KREPRO_SOURCE_DIR "/lab/build-kernel", "kho-on"});
}

std::string kho_off_kernel() {
  return path_printed_by(
      {KREPRO_SOURCE_DIR "/lab/build-kernel", "kho-off", "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=n"});
}

std::string kho_fixed_kernel() {
  const fs::path lab = KREPRO_SOURCE_DIR "/lab";
  return path_printed_by(
      {lab / "build-kernel", "--patch", lab / "patches/kho-keep-scratch.patch", "kho-fixed"});
}

std::string patched_kernel(const std::string& patch, const std::string& name) {
  const fs::path lab = KREPRO_SOURCE_DIR "/lab";
  return path_printed_by({lab / "build-kernel", "--patch", lab / "patches" / patch, name,
                          "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=n"});
}

std::string stock_kernel_package() {
  return path_printed_by({KREPRO_SOURCE_DIR "/tests/e2e/fetch-stock-kernel"});
}

std::string nccl_release(const std::string& version) {
  return path_printed_by({KREPRO_BUILD_DIR "/bin/krepro", "fetch-nccl", version});
}

std::string Cell::outcome() const {
  return json.at("verdict").get<std::string>() + ": " + json.at("reason").get<std::string>();
}

Json Cell::test(const std::string& buffer, const std::string& pressure,
                const std::string& size) const {
  for (const Json& test : json.at("tests")) {
    if (test.at("buffer") == buffer && test.at("pressure") == pressure && test.at("size") == size)
      return test;
  }
  throw std::out_of_range("no such test");
}

Json Cell::ranked(const std::string& name, const std::string& variant) const {
  for (const Json& test : json.at("tests")) {
    if (test.at("test") == name && (variant.empty() || test.at("variant") == variant)) return test;
  }
  throw std::out_of_range("no such test");
}

std::string counts_of(const Json& test) {
  const int failed = test.at("failed");
  return std::to_string(failed) + '/' + std::to_string(failed + test.at("passed").get<int>());
}

std::string Cell::counts(const std::string& buffer, const std::string& pressure,
                         const std::string& size) const {
  return counts_of(test(buffer, pressure, size));
}

std::vector<std::string> Cell::findings() const {
  std::vector<std::string> ids;
  for (const Json& finding : json.at("findings")) ids.push_back(finding.at("id"));
  return ids;
}

std::int64_t Cell::observed_mib(const std::string& key) const {
  return json.at("observed").at(key + "_kib").get<std::int64_t>() / 1024;
}

GuestRun::GuestRun(const std::string& config, std::vector<std::string> arguments,
                   const Environment& environment) {
  if (!config.empty()) arguments.push_back(home_.write("matrix.toml", config));
  arguments.insert(arguments.begin(), {"run", "--json"});
  Command command = krepro_command(home_, arguments);
  command.environment.insert(environment.begin(), environment.end());
  const Finished finished = run_command(command, 20min);
  exit_code_ = krepro::exit_code(finished);
  json_ = parse_json(finished.output);
  if (json_.contains("error")) throw std::runtime_error(finished.errors);
}

Json GuestRun::snapshots(int test) const {
  return parse_json(
      read_file(folder() / ("visits/0/node-0/snapshots-test-" + std::to_string(test) + ".json")));
}

std::string with_setup(const std::string& script, const std::string& other_keys) {
  return "[qemu]\nsetup = " + Json(script).dump() + '\n' + other_keys + '\n';
}

std::string once_under_pressure(const std::string& action) {
  const std::string watcher =
      "until [ $(awk '/^AnonHugePages/ { print $2 }' /proc/meminfo) -gt 50000 ]; do sleep 0.05; "
      "done; " +
      action;
  return "(" + watcher + ") >/dev/null 2>&1 &";
}

Shell::Shell(const std::string& kernel, const std::string& cmdline, const QemuSettings& settings)
    : lab_(settings, {{kPrograms / "krepro-agent", kPrograms / "reg-mr"}}, dir_.path()),
      cluster_(lab_.make_cluster()) {
  lab_.add_kernel("kernel", kernel);
  cluster_->boot({"kernel", cmdline}, dir_.path());
}

Finished Shell::run(const std::string& script) {
  return node().run_command({{"sh", "-c", script}, 10min});
}

}  // namespace krepro
