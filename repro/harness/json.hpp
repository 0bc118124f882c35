// A trial as JSON.
#pragma once

#include <bit>
#include <charconv>

#include "trial.hpp"

namespace repro {

/// The length of the UTF-8 character, beyond ASCII, that `text` starts with; zero if there is none.
inline std::size_t utf8_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const auto length = static_cast<std::size_t>(std::countl_one(byte(0)));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  unsigned code = byte(0) & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if (std::countl_one(byte(i)) != 1) return 0;
    code = code << 6U | (byte(i) & 0x3fU);
  }
  constexpr std::array<unsigned, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  return code >= kLeast[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length
                                                                                        : 0;
}

/// Bytes that are not printable UTF-8 become \u00XX, so that any text gives valid JSON.
inline std::string to_json(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    const std::size_t length = plain ? 1 : utf8_length(text);
    constexpr std::string_view kHex = "0123456789abcdef";
    json += text.substr(0, length);
    if (length == 0) json += {'\\', 'u', '0', '0', kHex[byte / 16U], kHex[byte % 16U]};
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return json + '"';
}

class JsonObject {
 public:
  JsonObject& raw(const char* key, const std::string& json) {
    text_ += (text_.empty() ? "\"" : ",\"") + std::string(key) + "\":" + json;
    return *this;
  }
  JsonObject& number(const char* key, std::optional<std::int64_t> value) {
    return raw(key, value ? std::to_string(*value) : "null");
  }
  JsonObject& real(const char* key, std::optional<double> value) {
    std::array<char, 32> digits{};
    if (value) std::to_chars(digits.begin(), digits.end(), *value);
    return raw(key, value ? digits.data() : "null");
  }
  JsonObject& flag(const char* key, bool value) { return raw(key, value ? "true" : "false"); }
  JsonObject& text(const char* key, std::string_view value) { return raw(key, to_json(value)); }
  JsonObject& list(const char* key, const auto& items) {
    std::string json;
    for (const auto& item : items) json += (json.empty() ? "" : ",") + to_json(item);
    return raw(key, '[' + json + ']');
  }
  std::string str() const { return '{' + text_ + '}'; }

 private:
  std::string text_;
};

inline const char* name(Outcome outcome) {
  return std::array{"pass", "fail", "error", "unsupported", "hang", "crash"}.at(
      static_cast<std::size_t>(outcome));
}

inline const char* name(Reached reached) {
  return std::array{"nothing", "cma", "floor"}[static_cast<std::size_t>(reached)];
}

inline std::string to_json(const Counters& counters) {
  return JsonObject()
      .number("mem_free_kib", counters.mem_free_kib)
      .number("cma_total_kib", counters.cma_total_kib)
      .number("cma_free_kib", counters.cma_free_kib)
      .number("pgmigrate_success", counters.pgmigrate_success)
      .number("pgmigrate_fail", counters.pgmigrate_fail)
      .str();
}

inline std::string to_json(const PressureState& state) {
  return JsonObject()
      .text("reached", name(state.reached))
      .number("ballast_bytes", state.ballast_bytes)
      .number("floor_bytes", state.floor_bytes)
      .number("free_bytes", state.free_bytes)
      .number("committed_bytes", state.committed_bytes)
      .str();
}

inline std::string to_json(const Setting& setting) {
  return JsonObject()
      .text("name", setting.name)
      .text("value", setting.value)
      .flag("from_user", setting.from_user)
      .str();
}

inline std::string to_json(const NcclUse& use) {
  return JsonObject()
      .text("version", use.version)
      .text("library", use.library)
      .text("transport", use.transport)
      .text("first_warning", use.first_warning)
      .number("rdma_bytes", use.rdma_bytes)
      .list("settings", use.settings)
      .str();
}

inline std::string to_json(const Figure& figure) {
  return JsonObject()
      .text("name", figure.name)
      .text("unit", figure.unit)
      .text("better", figure.better == Better::higher ? "higher" : "lower")
      .real("value", figure.value)
      .number("bytes", figure.bytes)
      .real("second", figure.second)
      .real("least_change", figure.least_change)
      .str();
}

inline std::string to_json(const Fact& fact) {
  return JsonObject().text("name", fact.name).real("amount", fact.amount).str();
}

inline std::string to_json(const Trial& trial) {
  JsonObject json;
  json.text("outcome", name(trial.outcome)).text("stage", trial.stage).text("call", trial.call);
  json.number("error_number", trial.error_number).text("error", trial.error);
  json.text("detail", trial.detail).number("latency_us", trial.latency.count());
  if (trial.pressure) json.raw("pressure", to_json(*trial.pressure));
  if (trial.before) json.raw("before", to_json(*trial.before));
  if (trial.after) json.raw("after", to_json(*trial.after));
  if (trial.cause_rank) json.number("cause_rank", trial.cause_rank);
  if (!trial.other_ranks.empty()) json.list("other_ranks", trial.other_ranks);
  if (trial.nccl) json.raw("nccl", to_json(*trial.nccl));
  if (trial.measured) json.real("measured", trial.measured);
  if (!trial.figures.empty()) json.list("figures", trial.figures);
  if (!trial.facts.empty()) json.list("facts", trial.facts);
  return json.str();
}

}  // namespace repro
