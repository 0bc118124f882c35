#include "collectors/rdma/netlink.hpp"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>

#include "base/error.hpp"
#include "base/files.hpp"

namespace krepro {
namespace {

template <typename Header>
Header header_of(std::string_view bytes) {
  Header header{};
  if (bytes.size() < sizeof header) throw std::invalid_argument("netlink: cut short");
  std::memcpy(&header, bytes.data(), sizeof header);
  return header;
}

/// Takes one padded record of `length` off the front of `bytes`; returns what follows its header.
std::string_view take_record(std::string_view& bytes, std::size_t header, std::size_t length) {
  if (length < header || length > bytes.size()) throw std::invalid_argument("netlink: bad length");
  const std::string_view payload = bytes.substr(header, length - header);
  bytes.remove_prefix(std::min<std::size_t>(NLMSG_ALIGN(length), bytes.size()));
  return payload;
}

}  // namespace

Attributes::Attributes(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto header = header_of<nlattr>(bytes);
    attributes_.emplace_back(header.nla_type & NLA_TYPE_MASK,
                             take_record(bytes, sizeof header, header.nla_len));
  }
}

std::optional<std::string_view> Attributes::find(int type) const {
  for (const auto& [its_type, bytes] : attributes_) {
    if (its_type == type) return bytes;
  }
  return std::nullopt;
}

std::vector<Attributes> Attributes::nested(int type) const {
  std::vector<Attributes> found;
  for (const auto& [its_type, bytes] : attributes_) {
    if (its_type == type) found.emplace_back(bytes);
  }
  return found;
}

std::optional<std::string> Attributes::text(int type) const {
  const std::optional<std::string_view> bytes = find(type);
  if (!bytes) return std::nullopt;
  return std::string(bytes->substr(0, bytes->find('\0')));
}

bool parse_dump_datagram(std::string_view datagram, std::vector<std::string>& payloads) {
  while (!datagram.empty()) {
    const auto header = header_of<nlmsghdr>(datagram);
    const std::string_view payload = take_record(datagram, sizeof header, header.nlmsg_len);
    if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
      // Both start with a negative errno if the dump failed.
      const int status = header_of<int>(payload);
      if (status < 0) throw_errno("RDMA netlink", -std::max(status, -INT32_MAX));
      return true;
    }
    payloads.emplace_back(payload);
  }
  return false;
}

std::vector<std::string> dump_rdma(int command, std::optional<std::uint32_t> device_index) {
  const Fd link(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA));
  if (!link) throw_errno("RDMA netlink");
  const timeval patience{5, 0};
  setsockopt(link.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);

  struct {
    nlmsghdr header;
    nlattr attribute;
    std::uint32_t index;
  } request{};
  request.header.nlmsg_len = device_index ? sizeof request : sizeof request.header;
  request.header.nlmsg_type = static_cast<std::uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command));
  request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
  request.attribute = {sizeof request.attribute + sizeof request.index, RDMA_NLDEV_ATTR_DEV_INDEX};
  request.index = device_index.value_or(0);
  if (send(link.get(), &request, request.header.nlmsg_len, 0) < 0) throw_errno("RDMA netlink");

  std::vector<std::string> payloads;
  std::string datagram(32 * kKiB, '\0');  // the most that the kernel puts in one
  for (bool done = false; !done;) {
    const ssize_t size = recv(link.get(), datagram.data(), datagram.size(), 0);
    if (size < 0) throw_errno("RDMA netlink");
    done = parse_dump_datagram({datagram.data(), static_cast<std::size_t>(size)}, payloads);
  }
  return payloads;
}

}  // namespace krepro
