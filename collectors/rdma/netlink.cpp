#include "collectors/rdma/netlink.hpp"

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>

#include <cstring>
#include <memory>

#include "base/error.hpp"

namespace krepro {
namespace {

void check_libnl(int status) {
  if (status < 0) throw std::runtime_error(std::string("RDMA netlink: ") + nl_geterror(status));
}

int keep_message(nl_msg* message, void* messages) {
  const nlmsghdr* header = nlmsg_hdr(message);
  static_cast<std::vector<std::string>*>(messages)->emplace_back(
      reinterpret_cast<const char*>(header), header->nlmsg_len);
  return header->nlmsg_type == NLMSG_DONE ? NL_STOP : NL_OK;
}

}  // namespace

Attributes::Attributes(std::string_view bytes) : bytes_(bytes) {
  int left = static_cast<int>(bytes_.size());
  const nlattr* each = first();
  while (nla_ok(each, left) != 0) each = nla_next(each, &left);
  if (left > 0) throw std::invalid_argument("netlink: cut short");
}

const nlattr* Attributes::first() const { return reinterpret_cast<const nlattr*>(bytes_.data()); }

/// A `size` of zero takes any.
const nlattr* Attributes::find(int type, std::size_t size) const {
  const nlattr* found = nla_find(first(), static_cast<int>(bytes_.size()), type);
  if (found != nullptr && size != 0 && nla_len(found) != static_cast<int>(size))
    throw std::invalid_argument("netlink: wrong integer size");
  return found;
}

std::vector<Attributes> Attributes::nested(int type) const {
  std::vector<Attributes> found;
  int left = static_cast<int>(bytes_.size());
  for (const nlattr* each = first(); nla_ok(each, left) != 0; each = nla_next(each, &left)) {
    if (nla_type(each) != type) continue;
    found.emplace_back(
        std::string_view(nla_get_string(each), static_cast<std::size_t>(nla_len(each))));
  }
  return found;
}

std::optional<std::string> Attributes::text(int type) const {
  const nlattr* found = find(type, 0);
  if (found == nullptr) return std::nullopt;
  const char* start = nla_get_string(found);
  return std::string(start, strnlen(start, static_cast<std::size_t>(nla_len(found))));
}

std::optional<std::uint32_t> Attributes::u32(int type) const {
  const nlattr* found = find(type, sizeof(std::uint32_t));
  return found != nullptr ? std::optional(nla_get_u32(found)) : std::nullopt;
}

std::optional<std::uint64_t> Attributes::u64(int type) const {
  const nlattr* found = find(type, sizeof(std::uint64_t));
  return found != nullptr ? std::optional(nla_get_u64(found)) : std::nullopt;
}

void check_end_of_dump(const nlmsghdr& done) {
  if (done.nlmsg_type != NLMSG_DONE || nlmsg_valid_hdr(&done, sizeof(int)) == 0)
    throw std::invalid_argument("netlink: the dump has no end");
  const int status = *static_cast<const int*>(nlmsg_data(&done));
  if (status < 0) throw_errno("RDMA netlink", -std::max(status, -INT32_MAX));
}

std::vector<std::string> dump_rdma(int command, std::optional<std::uint32_t> device_index) {
  const std::unique_ptr<nl_sock, void (*)(nl_sock*)> link(nl_socket_alloc(), nl_socket_free);
  const std::unique_ptr<nl_msg, void (*)(nl_msg*)> request(
      nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP), nlmsg_free);
  if (!link || !request) throw std::bad_alloc();
  std::vector<std::string> messages;
  for (const nl_cb_type kind : {NL_CB_VALID, NL_CB_FINISH})
    nl_socket_modify_cb(link.get(), kind, NL_CB_CUSTOM, keep_message, &messages);
  nl_socket_disable_auto_ack(link.get());
  check_libnl(nl_connect(link.get(), NETLINK_RDMA));
  const timeval patience{5, 0};
  setsockopt(nl_socket_get_fd(link.get()), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (device_index)
    check_libnl(nla_put_u32(request.get(), RDMA_NLDEV_ATTR_DEV_INDEX, *device_index));
  check_libnl(nl_send_auto(link.get(), request.get()));
  check_libnl(nl_recvmsgs_default(link.get()));
  check_end_of_dump(*reinterpret_cast<const nlmsghdr*>(messages.at(messages.size() - 1).data()));
  messages.pop_back();
  for (std::string& message : messages) message.erase(0, sizeof(nlmsghdr));
  return messages;
}

}  // namespace krepro
