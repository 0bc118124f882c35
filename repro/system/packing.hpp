// Values as bytes, for messages between processes of one program. A struct that is not plain data
// lists its members in `static void members(auto& self, auto& visit)`.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>

namespace repro {

template <typename Value>
concept Sequence = requires(Value value) {
  value.resize(0);
};

template <typename Value>
concept Optional = requires(Value value) {
  value.has_value();
};

struct Packer {
  std::string bytes;

  void operator()(const auto&... values) { (put(values), ...); }

  template <typename Value>
  void put(const Value& value) {
    if constexpr (Sequence<Value>) {
      put(static_cast<std::uint32_t>(value.size()));
      for (const auto& item : value) put(item);
    } else if constexpr (Optional<Value>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      Value::members(value, *this);
    }
  }
};

struct Unpacker {
  std::string_view bytes;

  void operator()(auto&... values) { (take(values), ...); }

  template <typename Value>
  void take(Value& value) {
    if constexpr (Sequence<Value>) {
      std::uint32_t size = 0;
      take(size);
      expect(size);
      value.resize(size);
      for (auto& item : value) take(item);
    } else if constexpr (Optional<Value>) {
      char present = 0;
      take(present);
      if (present != 0) take(value.emplace());
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
      expect(sizeof value);
      std::memcpy(&value, bytes.data(), sizeof value);
      bytes.remove_prefix(sizeof value);
    } else {
      Value::members(value, *this);
    }
  }

  void expect(std::size_t size) const {
    if (size > bytes.size()) throw std::runtime_error("a message is cut short");
  }
};

std::string pack(const auto& value) {
  Packer packer;
  packer(value);
  return packer.bytes;
}

template <typename Value>
Value unpack(std::string_view bytes) {
  Value value{};
  Unpacker{bytes}(value);
  return value;
}

}  // namespace repro
