// Anonymous memory that is unmapped with its owner.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <span>
#include <system_error>
#include <utility>

namespace repro {

inline std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

inline std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

/// Writes one byte in every `stride`.
inline void touch(std::span<char> memory, std::size_t stride = page_size()) {
  volatile char* const bytes = memory.data();
  for (std::size_t at = 0; at < memory.size(); at += stride) bytes[at] = 1;
}

/// Makes the kernel find a page for every address: in one call where it can, from Linux 5.14.
inline void populate(std::span<char> memory) {
  if (madvise(memory.data(), memory.size(), MADV_POPULATE_WRITE) != 0) touch(memory);
}

class Mapping {
 public:
  /// `sharing` is MAP_PRIVATE or MAP_SHARED. Nothing is touched yet.
  Mapping(std::size_t size, int sharing, std::size_t alignment = page_size())
      : mapped_(size + alignment - page_size()),
        start_(mmap(nullptr, mapped_, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0)) {
    if (start_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    const auto address = reinterpret_cast<std::uintptr_t>(start_);
    bytes_ = {static_cast<char*>(start_) + (round_up(address, alignment) - address), size};
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(start_, mapped_); }

  std::span<char> bytes() const { return bytes_; }

 private:
  std::size_t mapped_;
  void* start_;
  std::span<char> bytes_;
};

}  // namespace repro
