// NCCL numbers each machine's ports in PCI order and joins equal numbers, whatever their subnets.
// Cables that ib_write_bw can use may therefore still time NCCL out, on every kernel.
#pragma once

#include "../ranks/wiring.hpp"

namespace repro {

inline PortsByRank ports_in_pci_order(const Wiring& wiring, std::size_t ranks) {
  PortsByRank ports;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    std::ranges::stable_sort(ports.emplace_back(wiring.ports_of(rank)), {}, &Port::pci_address);
  }
  return ports;
}

/// Of a pair or a switch: ports such that every rank's nth is on one subnet. Throws NotRun.
inline PortsByRank ports_that_line_up(const Wiring& wiring, std::size_t ranks) {
  PortsByRank left = ports_in_pci_order(wiring, ranks);
  PortsByRank kept(ranks);
  for (const Port& first : left[0]) {
    const auto reaches = [&](const Port& port) { return port.shares_subnet_with(first); };
    const auto has_one = [&](const auto& ports) { return std::ranges::any_of(ports, reaches); };
    if (!std::all_of(left.begin() + 1, left.end(), has_one)) continue;
    kept[0].push_back(first);
    for (std::size_t rank = 1; rank < ranks; ++rank) {
      const auto found = std::ranges::find_if(left[rank], reaches);
      kept[rank].push_back(*found);
      left[rank].erase(left[rank].begin(), found + 1);
    }
  }
  if (!kept[0].empty()) return kept;
  throw NotRun(Outcome::error, "wiring",
               "NCCL needs one subnet that joins all ranks, and " + describe_ports(left, 0) +
                   "; give each machine's first port an address in the same subnet");
}

/// Routing by subnet moves one end of a connection to the other's cable. So of two neighbours' nth
/// ports, one must already be on a cable between them. Throws NotRun.
inline void require_routable_ring(const Wiring& wiring, std::size_t ranks) {
  const PortsByRank ports = ports_in_pci_order(wiring, ranks);
  const auto leads_to = [&](std::size_t from, std::size_t nth, std::size_t to) {
    const Port& near = ports[from][nth % ports[from].size()];
    return std::ranges::any_of(ports[to],
                               [&](const Port& far) { return near.shares_subnet_with(far); });
  };
  for (const Link& link : wiring.links) {
    const std::size_t from = link.from_rank, to = link.to_rank;
    for (std::size_t nth = 0; nth < std::max(ports[from].size(), ports[to].size()); ++nth) {
      if (leads_to(from, nth, to) || leads_to(to, nth, from)) continue;
      throw NotRun(Outcome::error, "wiring",
                   "NCCL cannot route between rank " + std::to_string(from) + " and rank " +
                       std::to_string(to) + ": " + describe_ports(ports, from) + ", and " +
                       describe_ports(ports, to) +
                       "; in a ring, cable each machine's port 0 to a neighbour's port 1");
    }
  }
}

}  // namespace repro
