// The RDMA resource tracker's dumps, through libnl. Malformed input throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct nlattr;
struct nlmsghdr;

namespace krepro {

/// A run of netlink attributes.
class Attributes {
 public:
  explicit Attributes(std::string_view bytes);

  /// The contents of each attribute of `type`, themselves attributes.
  std::vector<Attributes> nested(int type) const;
  std::optional<std::string> text(int type) const;
  std::optional<std::uint32_t> u32(int type) const;
  std::optional<std::uint64_t> u64(int type) const;

 private:
  const ::nlattr* first() const;
  const ::nlattr* find(int type, std::size_t size) const;

  std::string bytes_;  ///< a copy, since libnl needs them aligned
};

/// Throws if the NLMSG_DONE that ends a dump says that it failed, which libnl would not notice.
void check_end_of_dump(const ::nlmsghdr& done);

/// Asks the kernel for a dump of RDMA_NLDEV_CMD_`command`, and returns each message's payload.
std::vector<std::string> dump_rdma(int command, std::optional<std::uint32_t> device_index = {});

}  // namespace krepro
