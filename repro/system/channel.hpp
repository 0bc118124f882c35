// Whole messages over a stream socket, and text from a pipe.
#pragma once

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <utility>

#include "deadline.hpp"
#include "packing.hpp"

namespace repro {

class Fd {
 public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) close(fd_);
  }
  int get() const { return fd_; }

 private:
  int fd_;
};

class Channel {
 public:
  explicit Channel(Fd socket = Fd()) : socket_(std::move(socket)) {}

  static std::array<Channel, 2> pair() {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    return {Channel(Fd(ends[0])), Channel(Fd(ends[1]))};
  }

  int fd() const { return socket_.get(); }
  bool is_open() const { return fd() >= 0; }

  /// A reader that has gone shows in the next receive, not here.
  void send(const std::string& message) const {
    const std::string framed = pack(message);
    ::send(fd(), framed.data(), framed.size(), MSG_NOSIGNAL);
  }

  /// Nothing at the deadline, or once closed. It never reads past a message, so poll() stays true.
  std::optional<std::string> receive(Deadline deadline = {}) {
    constexpr std::size_t kHeader = sizeof(std::uint32_t);
    constexpr std::size_t kLongest = 1U << 20U;
    while (is_open()) {
      const std::size_t size = kHeader + (got_.size() < kHeader ? 0 : unpack<std::uint32_t>(got_));
      if (got_.size() == size) return std::exchange(got_, {}).substr(kHeader);
      if (size > kLongest) break;
      if (!wait_readable({fd()}, deadline)) return std::nullopt;
      std::string more(size - got_.size(), '\0');
      const ssize_t count = recv(fd(), more.data(), more.size(), MSG_DONTWAIT);
      if (count == 0 || (count < 0 && errno != EAGAIN)) break;
      if (count > 0) got_.append(more, 0, static_cast<std::size_t>(count));
    }
    socket_ = Fd();
    return std::nullopt;
  }

 private:
  Fd socket_;
  std::string got_;
};

/// A child's stdout and stderr. Make it before the fork, then call one of the first two.
class OutputPipe {
 public:
  OutputPipe() {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "pipe2");
    reader_ = Fd(ends[0]);
    writer_ = Fd(ends[1]);
  }

  void become_writer() {
    const Fd nothing(open("/dev/null", O_RDONLY));
    dup2(nothing.get(), STDIN_FILENO);
    dup2(writer_.get(), STDOUT_FILENO);
    dup2(writer_.get(), STDERR_FILENO);
    reader_ = Fd();
    writer_ = Fd();
  }

  void become_reader() {
    writer_ = Fd();
    fcntl(fd(), F_SETFL, O_NONBLOCK);
  }

  int fd() const { return reader_.get(); }

  /// All that it holds now.
  std::string take() {
    std::string text(static_cast<std::size_t>(std::max(0, fcntl(fd(), F_GETPIPE_SZ))), '\0');
    const ssize_t count = read(fd(), text.data(), text.size());
    if (count == 0) reader_ = Fd();
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return text;
  }

 private:
  Fd reader_, writer_;
};

}  // namespace repro
