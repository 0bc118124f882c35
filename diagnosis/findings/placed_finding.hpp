#pragma once

#include "diagnosis/findings/finding.hpp"

namespace krepro {

/// A finding from a log.
struct PlacedFinding : Finding {
  std::size_t line = 0;    ///< 0 for the log as a whole
  std::size_t launch = 1;  ///< of those of its service
  std::size_t launches = 1;
  std::size_t service = 0;             ///< of the containers whose lines its log mixes
  bool is_earlier = false;             ///< a later launch has failed too
  bool has_restarted_since = false;    ///< the node or its driver, as a bug report shows
  bool is_crash = false;               ///< an unknown error that a process died of
  bool follows_an_echo = false;        ///< a crash or a wait, after its own ranks lost a peer
  std::vector<std::string> context{};  ///< of an unknown error
};

/// A rank gave up waiting for the others.
inline bool is_a_wait(const Finding& finding) {
  return finding.id == FindingId::collective_timeout || finding.id == FindingId::rendezvous_failed;
}

/// What the other ranks report when one dies.
inline bool is_an_echo(const Finding& finding) {
  return is_a_wait(finding) || finding.id == FindingId::peer_closed ||
         finding.id == FindingId::completion_error;
}

/// A log that goes on for more lines than this has got past a complaint.
constexpr std::size_t kClosingLines = 30;

}  // namespace krepro
