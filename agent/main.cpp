// krepro-agent [UID]: serves requests from stdin until it closes. Given a UID, tests run as it.
#include <sys/socket.h>
#include <sys/un.h>

#include <iostream>

#include "agent/supervisor.hpp"

namespace krepro {
namespace {

void send_reply(const Reply& reply) { write_all(STDOUT_FILENO, to_line(reply), "stdout"); }

/// Two runs would each undo the other's pressure. A socket that is named but never listens is a
/// lock that all users share, that needs no file, and that ends with its holder.
Fd claim_node() {
  Fd claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un name{AF_UNIX, "\0krepro-node"};
  if (bind(claim.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0 &&
      errno == EADDRINUSE) {
    throw std::runtime_error("another krepro run is testing this node; wait for it to end");
  }
  return claim;
}

class Agent {
 public:
  explicit Agent(std::optional<uid_t> test_user)
      : host_{Root(), fs::read_symlink("/proc/self/exe").parent_path(), test_user} {}

  Reply operator()(const InspectRequest&) {
    NodeState state = inspect_node(host_.root, log_);
    state.snapshot = host_.as_tests_see(std::move(state.snapshot));
    return state;
  }

  Reply operator()(const CommandRequest& request) const {
    return CommandEnded{run_command({request.argv}, request.timeout_s)};
  }

  Reply operator()(const BugReportRequest& request) const { return capture_bug_report(request); }

  Reply operator()(const TestSpec& spec) {
    if (!claim_) claim_ = claim_node();
    return supervise_test(spec, host_, log_, send_reply);
  }

 private:
  TestHost host_;
  KernelLog log_{host_.root};
  Fd claim_;
};

void serve(std::optional<uid_t> test_user) {
  Agent agent(test_user);
  send_reply(Hello{KREPRO_VERSION});
  for (std::string line; std::getline(std::cin, line);) {
    try {
      send_reply(std::visit(agent, parse_request(line)));
    } catch (const std::exception& error) {
      send_reply(Refusal{error.what()});
    }
  }
}

}  // namespace
}  // namespace krepro

int main(int argc, char** argv) {
  try {
    std::optional<uid_t> test_user;
    if (argc > 1) test_user = static_cast<uid_t>(krepro::expect_integer(argv[1]));
    krepro::serve(test_user);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "krepro-agent: " << error.what() << '\n';
    return 1;
  }
}
