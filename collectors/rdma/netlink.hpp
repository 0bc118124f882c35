// As much netlink as the RDMA resource tracker needs. libmnl would do, but the agent is linked
// statically and Debian ships no static libmnl. Malformed input throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace krepro {

/// A run of netlink attributes, viewed in place.
class Attributes {
 public:
  explicit Attributes(std::string_view bytes);

  /// The contents of each attribute of `type`, themselves attributes.
  std::vector<Attributes> nested(int type) const;

  std::optional<std::string> text(int type) const;

  template <typename Integer>
  std::optional<Integer> integer(int type) const {
    const std::optional<std::string_view> bytes = find(type);
    if (!bytes) return std::nullopt;
    Integer value{};
    if (bytes->size() != sizeof value) throw std::invalid_argument("netlink: wrong integer size");
    std::memcpy(&value, bytes->data(), sizeof value);
    return value;
  }

 private:
  std::optional<std::string_view> find(int type) const;

  std::vector<std::pair<int, std::string_view>> attributes_;
};

/// Adds the payload of each message in `datagram` to `payloads`. True once the dump has ended.
bool parse_dump_datagram(std::string_view datagram, std::vector<std::string>& payloads);

/// Asks the kernel for a dump of RDMA_NLDEV_CMD_`command`, and returns each message's payload.
std::vector<std::string> dump_rdma(int command, std::optional<std::uint32_t> device_index = {});

}  // namespace krepro
