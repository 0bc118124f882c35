// How the ranks find each other, with no MPI: each connects to rank 0 over TCP.
#pragma once

#include <netdb.h>
#include <netinet/tcp.h>

#include <memory>
#include <thread>

#include "../system/channel.hpp"

namespace repro {

struct Place {
  int rank = 0;
  int ranks = 1;
  std::string master = "127.0.0.1";  ///< rank 0's address or name
  int port = 29517;
  std::string token{};  ///< a caller with another is none of this run's ranks
};

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

/// Null if `host` is unknown.
inline Addresses resolve(const std::string& host, int port, int flags = 0) {
  addrinfo wanted{};
  wanted.ai_flags = flags;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0)
    found = nullptr;
  return {found, freeaddrinfo};
}

/// Accepted sockets inherit its options.
inline Fd tcp_socket(const addrinfo& address) {
  Fd made(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const timeval longest_write{5, 0};  // which bounds connect() too
  setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(made.get(), SOL_SOCKET, SO_SNDTIMEO, &longest_write, sizeof longest_write);
  return made;
}

/// This end of a socket, in figures.
inline std::pair<std::string, int> local_end(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  getnameinfo(reinterpret_cast<sockaddr*>(&address), size, host.data(), host.size(), port.data(),
              port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), std::atoi(port.data())};
}

/// One that no program is using, for another to listen on.
inline int free_port() {
  const Addresses any = resolve("0.0.0.0", 0);
  const Fd probe = tcp_socket(*any);
  checked(bind(probe.get(), any->ai_addr, any->ai_addrlen), "bind");
  return local_end(probe.get()).second;
}

/// Each throws NotRun. `test` names what is to run, on which all ranks must agree.
class Rendezvous {
 public:
  Rendezvous(const Place& place, const std::string& test, Clock::duration patience)
      : place_(place),
        greeting_(kGreeting + test + " on " + std::to_string(place.ranks) + " ranks"),
        deadline_(after(patience)) {}

  /// On rank 0. By rank, with none for itself.
  std::vector<Channel> gather() const {
    std::vector<Channel> ranks(static_cast<std::size_t>(place_.ranks));
    if (place_.ranks == 1) return ranks;
    const Fd listener = open_door();
    const auto refuse = [&](const std::string& why, const Channel& caller) {
      caller.send(why);
      for (const Channel& rank : ranks) rank.send(why);
      throw NotRun(Outcome::error, "join", why);
    };
    for (std::size_t next = 1; next < ranks.size(); next += ranks[next].is_open() ? 1U : 0U) {
      if (ranks[next].is_open()) continue;
      if (Clock::now() > deadline_ || !wait_readable({listener.get()}, deadline_)) {
        refuse("rank " + std::to_string(next) + " did not reach " + where() +
                   " in time; start it, and check the firewall",
               Channel());
      }
      Channel caller(Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
      const std::string hello = hello_from(caller);
      if (hello.empty()) continue;
      const std::size_t rank = static_cast<unsigned char>(hello[0]);
      const std::string name = "rank " + std::to_string(rank);
      if (hello.substr(1) != greeting_) {
        refuse(name + " asks for " + hello.substr(1) + ", and rank 0 for " + greeting_ +
                   "; give all ranks the same options",
               caller);
      }
      if (ranks.at(rank).is_open()) refuse("two programs were started as " + name, caller);
      ranks[rank] = std::move(caller);
    }
    for (const Channel& rank : ranks) rank.send("");
    return ranks;
  }

  /// On any other rank.
  Channel call() const {
    std::string trouble;
    for (; Clock::now() < deadline_; std::this_thread::sleep_for(50ms)) {
      const Addresses addresses = resolve(place_.master, place_.port);
      if (!addresses) throw NotRun(Outcome::error, "join", "no host is called " + place_.master);
      for (const addrinfo* at = addresses.get(); at != nullptr; at = at->ai_next) {
        Fd socket = tcp_socket(*at);
        if (connect(socket.get(), at->ai_addr, at->ai_addrlen) == 0)
          return greet(std::move(socket));
        trouble = errno_text("connect");
      }
    }
    throw NotRun(
        Outcome::error, "join",
        "rank 0 is not at " + where() + " (" + trouble + "); start it, and check the firewall");
  }

 private:
  static constexpr const char* kGreeting = "krepro/1 ";

  std::string where() const { return place_.master + " port " + std::to_string(place_.port); }

  /// Its rank as a byte, and its greeting. Empty if it is not one of this run's.
  std::string hello_from(Channel& caller) const {
    const std::string message = caller.receive(after(5s)).value_or("");
    if (message.find(kGreeting) != 1) return {};
    const std::size_t end = message.find('\n', 1);
    if (end != std::string::npos && message.substr(end + 1) == place_.token)
      return message.substr(0, end);
    caller.send("the program at " + where() +
                " belongs to another run; give all ranks one KREPRO_TOKEN, or use another port");
    return {};
  }

  Fd open_door() const {
    Addresses address = resolve(place_.master, place_.port, AI_NUMERICHOST);
    // On Ubuntu, a machine's own name means 127.0.1.1 to itself.
    if (!address) address = resolve("0.0.0.0", place_.port);
    Fd listener = tcp_socket(*address);
    if (bind(listener.get(), address->ai_addr, address->ai_addrlen) != 0 ||
        listen(listener.get(), SOMAXCONN) != 0) {
      throw NotRun(Outcome::error, "join",
                   errno_text("listening on " + where()) +
                       "; use a free port and this machine's address, and give a container the "
                       "host's network");
    }
    return listener;
  }

  Channel greet(Fd socket) const {
    Channel master(std::move(socket));
    master.send(static_cast<char>(place_.rank) + greeting_ + '\n' + place_.token);
    const std::string refusal =
        master.receive(deadline_ + 5s).value_or("the program at " + where() + " did not answer");
    if (!refusal.empty()) throw NotRun(Outcome::error, "join", refusal);
    return master;
  }

  const Place& place_;
  std::string greeting_;
  Deadline deadline_;
};

}  // namespace repro
