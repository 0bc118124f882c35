#include "nodes/agent/test.hpp"

#include <fmt/format.h>

#include <array>
#include <numeric>

namespace krepro {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

Words command_of(const RegMrTest& test) {
  Words kinds, lengths;
  for (const BufferKind buffer : test.buffers) kinds.push_back(name_of(buffer));
  for (const BufferSize& size : test.sizes) lengths.push_back(size.name());
  Words words = {"reg-mr", fmt::format("--buffer={}", fmt::join(kinds, ",")),
                 fmt::format("--size={}", fmt::join(lengths, ","))};
  if (!test.device.empty()) words.push_back("--device=" + test.device);
  return words;
}

Words command_of(const NcclTest& test) {
  Words words = {name_of(test.program), "--size=" + exact_size(test.size_bytes)};
  if (test.program == TestKind::allreduce)
    words.push_back("--bandwidth-size=" + exact_size(test.bandwidth_bytes));
  if (test.transport == Transport::sockets) words.emplace_back("--transport=sockets");
  return words;
}

Words command_of(const FabricTest& test) {
  return {"fabric", "--size=" + exact_size(test.size_bytes)};
}

Words command_of(const CustomTest& test) {
  Words words = {"workload", "--command=" + test.command};
  if (!test.fail_pattern.empty()) words.push_back("--fail-pattern=" + test.fail_pattern);
  if (!test.measure.empty()) words.push_back("--measure=" + test.measure);
  return words;
}

std::chrono::seconds timeout_of(const TestSpec& spec) {
  return std::visit([](const auto& test) { return test.timeout_s; }, spec.test);
}

}  // namespace

std::string Case::batch_name() const {
  if (test == TestKind::reg_mr) return name_of(buffer) + ' ' + size.name();
  return test == TestKind::graph ? "graph " + variant : name_of(test);
}

std::string Case::name() const {
  constexpr std::array kPressures = {", idle", ", memory full", ", CUDA memory held"};
  return (test == TestKind::custom ? variant : batch_name()) +
         kPressures.at(static_cast<std::size_t>(pressure));
}

bool is_nccl_version(std::string_view name) {
  return name.find_first_not_of("0123456789.") == std::string_view::npos &&
         std::ranges::count(name, '.') == 2 && split(name, ".").size() == 3;
}

TestKind TestSpec::kind() const {
  if (const auto* collective = std::get_if<NcclTest>(&test)) return collective->program;
  if (std::holds_alternative<FabricTest>(test)) return TestKind::fabric;
  return std::holds_alternative<CustomTest>(test) ? TestKind::custom : TestKind::reg_mr;
}

int TestSpec::trials() const {
  return std::visit([](const auto& held) { return held.trials; }, test);
}

std::vector<std::size_t> TestSpec::nodes(std::size_t count) const {
  if (const auto* custom = std::get_if<CustomTest>(&test); custom != nullptr && custom->node)
    return {*custom->node};
  std::vector<std::size_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::chrono::seconds TestSpec::longest_silence() const {
  return timeout_of(*this) + (is_ranked() ? 30s : 0s);
}

std::vector<Case> TestSpec::cases() const {
  Case one{.pressure = pressure, .test = kind()};
  std::vector<Case> all;
  if (const auto* reg_mr = std::get_if<RegMrTest>(&test)) {
    for (const BufferKind buffer : reg_mr->buffers) {
      for (const BufferSize& size : reg_mr->sizes) all.push_back({buffer, size, pressure});
    }
    return all;
  }
  if (const auto* collective = std::get_if<NcclTest>(&test))
    one.size.bytes = collective->size_bytes;
  if (const auto* fabric = std::get_if<FabricTest>(&test)) one.size.bytes = fabric->size_bytes;
  if (const auto* custom = std::get_if<CustomTest>(&test)) one.variant = custom->name;
  if (one.test != TestKind::graph) return {one};
  for (const char* variant : {"cold", "warm"}) all.emplace_back(one).variant = variant;
  return all;
}

std::vector<std::string> TestSpec::command() const {
  Words words = std::visit([](const auto& held) { return command_of(held); }, test);
  words.insert(words.end(),
               {fmt::format("--trials={}", trials()), "--pressure=" + name_of(pressure),
                fmt::format("--floor={}", floor_percent)});
  if (timeout_of(*this) != RegMrTest{}.timeout_s)
    words.push_back(fmt::format("--timeout={}", timeout_of(*this).count()));
  if (!nccl.empty() && nccl != kSystemNccl && !is_nccl_version(nccl))
    words.push_back("--nccl=" + nccl);
  return words;
}

}  // namespace krepro
