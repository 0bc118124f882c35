// The lines that krepro knows, in each form that programs print them.
#pragma once

#include <span>
#include <variant>

#include "diagnosis/finding.hpp"

namespace krepro {

/// What a line shows that is no finding by itself.
enum class Clue {
  harmless,
  spark,
  gpu_buffer,
  memlock_ample,
  kho_off_argument,
  ib_in_use,
  ib_disabled,
  sockets_offered,
  one_node,
  many_nodes,
  cma_total,  ///< KiB
  cma_free,   ///< KiB
  bus_row,    ///< of nccl-tests: bytes, GB/s
  bus_end,
  write_row,  ///< of perftest: bytes, Gb/s
};

using Sign = std::variant<FindingId, Clue>;

/// A pattern is RE2's, and matches wherever a line was wrapped, with these differences:
///
///   <text>   its keyword: the literal text that the scanner looks for. One word is best, since a
///            launcher's prefix can come between two.
///   space    a space, a line break or neither
///   ~        up to 160 of anything, line breaks too; a dot stays within its line
///   #        a number, which is captured; parentheses capture nothing
///
/// Of those with the same keyword, the first that matches wins.
struct Wording {
  Sign sign;
  std::string pattern;
};

std::span<const Wording> wordings();

}  // namespace krepro
