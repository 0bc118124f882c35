// The user's own two commands in place of nodes: one switches to a candidate, and one tests it.
#pragma once

#include "nodes/cluster/cluster.hpp"

namespace krepro {

struct UserCommands {
  std::string switch_to, test;  ///< for sh -c, with $KREPRO_CANDIDATE set
  std::string folder;           ///< that they run in
};
BOOST_DESCRIBE_STRUCT(UserCommands, (), (switch_to, test, folder))

/// The stages of trials whose exit code asks for more than a verdict, as in `git bisect run`.
constexpr const char* kSkipStage = "skip";
constexpr const char* kAbortStage = "abort";

/// A target's kernel is the candidate. What they print goes to commands.log.
std::unique_ptr<Cluster> make_command_cluster(UserCommands commands);

}  // namespace krepro
