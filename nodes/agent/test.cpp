#include "nodes/agent/test.hpp"

#include <numeric>

namespace krepro {

std::string Case::batch_name() const {
  if (is_reg_mr()) return name_of(buffer) + ' ' + size.name();
  return variant.empty() || is_own() ? test : test + ' ' + variant;
}

std::string Case::name() const {
  constexpr std::array kPressures = {", idle", ", memory full", ", CUDA memory held"};
  return (is_own() ? variant : batch_name()) + kPressures.at(static_cast<std::size_t>(pressure));
}

bool is_nccl_version(std::string_view name) {
  return name.find_first_not_of("0123456789.") == std::string_view::npos &&
         std::ranges::count(name, '.') == 2 && split(name, ".").size() == 3;
}

std::string TestSpec::option(std::string_view name) const {
  const auto found = std::ranges::find(options, name, &TestOption::name);
  return found != options.end() ? found->value : "";
}

std::vector<std::size_t> TestSpec::nodes(std::size_t count) const {
  if (node) return {*node};
  std::vector<std::size_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::chrono::seconds TestSpec::longest_silence() const {
  return timeout_s + std::chrono::seconds(kind.keeps_own_time() ? 30 : 0);
}

std::vector<std::string> TestSpec::command() const {
  std::vector<std::string> words = {kind.program};
  for (const auto& [name, value] : options) words.push_back(fmt::format("--{}={}", name, value));
  words.insert(words.end(), {fmt::format("--trials={}", trials), "--pressure=" + name_of(pressure),
                             fmt::format("--floor={}", floor_percent)});
  if (timeout_s != kUsualTimeout) words.push_back(fmt::format("--timeout={}", timeout_s.count()));
  if (!nccl.empty() && nccl != kSystemNccl && !is_nccl_version(nccl))
    words.push_back("--nccl=" + nccl);
  return words;
}

}  // namespace krepro
