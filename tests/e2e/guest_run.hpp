// The real krepro, run on real kernels in QEMU.
#pragma once

#include "base/json.hpp"
#include "nodes/qemu/qemu_lab.hpp"
#include "tests/support/support.hpp"

namespace krepro {

/// Built or fetched on first use, then cached.
std::string kho_on_kernel();
std::string kho_off_kernel();
std::string kho_fixed_kernel();
/// With KHO off, and that file of lab/patches.
std::string patched_kernel(const std::string& patch, const std::string& name);
std::string stock_kernel_package();
std::string nccl_release(const std::string& version);

constexpr const char* kLeakLibrary = KREPRO_BUILD_DIR "/tests/libleak_regions.so";

/// One cell of the JSON.
struct Cell {
  Json json;

  /// "verdict: reason"
  std::string outcome() const;
  Json test(const std::string& buffer, const std::string& pressure,
            const std::string& size = "1M") const;
  /// Any test but reg-mr.
  Json ranked(const std::string& name, const std::string& variant = "") const;
  /// "failed/ran"
  std::string counts(const std::string& buffer, const std::string& pressure,
                     const std::string& size = "1M") const;
  std::vector<std::string> findings() const;
  std::int64_t observed_mib(const std::string& key) const;
};

std::string counts_of(const Json& test);

class GuestRun {
 public:
  GuestRun(const std::string& config, std::vector<std::string> arguments,
           const Environment& environment = {});

  int exit_code() const { return exit_code_; }
  Cell cell(std::size_t index = 0) const { return {json_.at("cells").at(index)}; }
  fs::path folder() const { return json_.at("run").get<std::string>(); }
  const TempDir& home() const { return home_; }

  /// The first visit's snapshots of one test.
  Json snapshots(int test) const;

 private:
  TempDir home_;
  int exit_code_;
  Json json_;
};

/// A config with a `setup` script, and any other keys of [qemu].
std::string with_setup(const std::string& script, const std::string& other_keys = "");

/// A setup script that runs `action` once the ballast has begun to fill.
std::string once_under_pressure(const std::string& action);

/// A guest to run commands in, as root.
class Shell {
 public:
  explicit Shell(const std::string& kernel, const std::string& cmdline = "",
                 const QemuSettings& settings = {});

  Finished run(const std::string& script);
  Node& node() { return *cluster_->nodes().front(); }

 private:
  TempDir dir_;
  QemuLab lab_;
  std::unique_ptr<Cluster> cluster_;
};

inline auto has_verdict(const std::string& verdict, const std::string& reason = "") {
  return AllOf(testing::StartsWith(verdict + ':'), HasSubstr(reason));
}

}  // namespace krepro
