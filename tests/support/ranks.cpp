#include "tests/support/ranks.hpp"

namespace krepro {
namespace {

/// Below the ports that the kernel hands out, and apart from those of tests that run beside this.
int next_port() {
  static int used = 0;
  return 10000 + getpid() % 500 * 20 + used++ % 20;
}

}  // namespace

Ranks::Ranks(std::vector<std::string> words, std::size_t count)
    : words_(std::move(words)), count_(count), port_(next_port()) {
  words_.front() = kPrograms / words_.front();
  words_.insert(words_.begin() + 1,
                {"--json", "--pressure=none", "--trials=1", "--port=" + std::to_string(port_),
                 "--logs=" + logs_.path().string()});
}

Child& Ranks::start(const Variables& variables, const std::vector<std::string>& more) {
  Command command{words_, variables};
  command.argv.insert(command.argv.end(), more.begin(), more.end());
  command.environment.insert({{"RANK", std::to_string(children_.size())},
                              {"WORLD_SIZE", std::to_string(count_)},
                              {"MASTER_ADDR", "127.0.0.1"},
                              {"HOME", logs_.path()},
                              {"LD_LIBRARY_PATH", kStandIns}});
  return children_.emplace_back(command);
}

Ranks& Ranks::start_rest(const Variables& variables) {
  while (children_.size() < count_) start(variables);
  return *this;
}

int Ranks::exit_code(std::size_t rank) {
  return krepro::exit_code({children_.at(rank).wait(after(100s)), {}, {}});
}

Json Ranks::trial(std::size_t rank, std::size_t batch, std::size_t number) {
  exit_code(rank);
  EXPECT_EQ(children_.at(rank).errors(), "");
  return parse_json(children_.at(rank).output()).at("batches").at(batch).at("trials").at(number);
}

std::vector<std::string> quick(const std::string& program, const std::vector<std::string>& more) {
  std::vector<std::string> words = {program, "--transport=sockets", "--size=40K"};
  if (program == "allreduce") words.emplace_back("--bandwidth-size=16K");
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

}  // namespace krepro
