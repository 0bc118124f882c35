// How the machines are cabled, judged by which of their RDMA ports share a subnet.
#pragma once

#include <algorithm>
#include <vector>

#include "ports.hpp"

namespace repro {

/// A port of one rank, and the port of the next that it reaches. A Spark's cable makes two.
struct Link {
  std::size_t from_rank, to_rank;
  Port from, to;
};

struct Wiring {
  /// True if there is no subnet that all share, so that each neighbour needs its own ports.
  bool is_ring = false;
  std::vector<Link> links;

  /// The ports that `rank` should use, each once.
  std::vector<Port> ports_of(std::size_t rank) const {
    std::vector<Port> ports;
    const auto add = [&](const Port& port) {
      if (std::ranges::count(ports, port.name(), &Port::name) == 0) ports.push_back(port);
    };
    for (const Link& link : links) {
      if (link.from_rank == rank) add(link.from);
      if (link.to_rank == rank) add(link.to);
    }
    std::ranges::sort(ports, {}, &Port::name);
    return ports;
  }
};

using PortsByRank = std::vector<std::vector<Port>>;

/// Each rank's ports that reach every other rank.
inline PortsByRank ports_reaching_all(PortsByRank ports) {
  const PortsByRank all = ports;
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    for (std::size_t other = 0; other < all.size(); ++other) {
      if (other == rank) continue;
      std::erase_if(ports[rank], [&](const Port& port) {
        return std::ranges::none_of(all[other],
                                    [&](const Port& far) { return port.shares_subnet_with(far); });
      });
    }
  }
  return ports;
}

/// Pairs ports off in order, so that twins on one subnet still make a link each.
inline std::vector<Link> links_between(const PortsByRank& ports, std::size_t from, std::size_t to) {
  std::vector<Link> links;
  for (const Port& near : ports[from]) {
    for (const Port& far : ports[to]) {
      const bool taken = std::ranges::any_of(links, [&](const Link& link) {
        return link.from.name() == near.name() || link.to.name() == far.name();
      });
      if (!taken && near.shares_subnet_with(far)) links.push_back({from, to, near, far});
    }
  }
  return links;
}

inline std::string describe_ports(const PortsByRank& ports, std::size_t rank) {
  std::string text = "rank " + std::to_string(rank) + " has";
  for (const Port& port : ports[rank]) {
    text += ' ' + port.device + '=' + port.ip() + '/' + std::to_string(port.prefix_length());
  }
  return ports[rank].empty() ? text + " no live RoCE port with an IPv4 address" : text;
}

/// Throws NotRun unless each rank reaches the next.
inline Wiring find_wiring(const PortsByRank& ports) {
  const PortsByRank switched = ports_reaching_all(ports);
  Wiring wiring{std::ranges::any_of(switched, &std::vector<Port>::empty), {}};
  const std::size_t ranks = ports.size();
  for (std::size_t from = 0; from < (ranks == 2 ? 1 : ranks); ++from) {
    const std::size_t to = (from + 1) % ranks;
    const std::vector<Link> links = links_between(wiring.is_ring ? ports : switched, from, to);
    if (links.empty()) {
      throw NotRun(Outcome::error, "wiring",
                   "neighbours share no RDMA subnet: " + describe_ports(ports, from) + ", and " +
                       describe_ports(ports, to) + "; check cables and addresses" +
                       (ranks > 3 ? ", and list a ring's nodes in the order of its cables" : ""));
    }
    wiring.links.insert(wiring.links.end(), links.begin(), links.end());
  }
  return wiring;
}

}  // namespace repro
