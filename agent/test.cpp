#include "agent/test.hpp"

#include <fmt/format.h>

namespace krepro {

std::vector<Case> TestSpec::cases() const {
  std::vector<Case> all;
  for (const BufferKind buffer : buffers) {
    for (const BufferSize& size : sizes) all.push_back({buffer, size, pressure});
  }
  return all;
}

std::vector<std::string> TestSpec::arguments() const {
  std::vector<std::string> kinds;
  std::vector<std::string> lengths;
  for (const BufferKind buffer : buffers) kinds.push_back(name_of(buffer));
  for (const BufferSize& size : sizes) lengths.push_back(size.name());
  std::vector<std::string> words = {
      fmt::format("--buffer={}", fmt::join(kinds, ",")),
      fmt::format("--size={}", fmt::join(lengths, ",")), fmt::format("--trials={}", trials),
      "--pressure=" + name_of(pressure), fmt::format("--floor={}", floor_percent)};
  if (!device.empty()) words.push_back("--device=" + device);
  return words;
}

}  // namespace krepro
