// A ranked program, run as several ranks on loopback with the stand-in CUDA and NCCL.
#pragma once

#include <deque>

#include "base/json.hpp"
#include "tests/support/support.hpp"

namespace krepro {

class Ranks {
 public:
  using Variables = std::map<std::string, std::string>;

  /// `words` are the program's name and its options.
  explicit Ranks(std::vector<std::string> words, std::size_t count = 2);

  /// Starts the next rank, or all that are left.
  Child& start(const Variables& variables = {}, const std::vector<std::string>& more = {});
  Ranks& start_rest(const Variables& variables = {});

  /// These wait for that rank to end.
  int exit_code(std::size_t rank);
  Json trial(std::size_t rank, std::size_t batch = 0, std::size_t number = 0);

  int port() const { return port_; }
  const TempDir& logs() const { return logs_; }

 private:
  std::vector<std::string> words_;
  std::size_t count_;
  int port_;
  TempDir logs_;
  std::deque<Child> children_;
};

/// Over sockets, and small.
std::vector<std::string> quick(const std::string& program,
                               const std::vector<std::string>& more = {});

}  // namespace krepro
