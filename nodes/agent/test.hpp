// A test as it is asked for.
#pragma once

#include <boost/describe/class.hpp>
#include <chrono>
#include <map>
#include <variant>

#include "base/files.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(TestKind, reg_mr, allreduce, graph, fabric, custom)
BOOST_DEFINE_ENUM_CLASS(BufferKind, plain, held, cuda_host_alloc, cuda_host_register, cuda_malloc)
BOOST_DEFINE_ENUM_CLASS(PressureKind, none, ballast, cuda)
BOOST_DEFINE_ENUM_CLASS(Transport, rdma, sockets)
BOOST_DEFINE_ENUM_CLASS(Better, higher, lower)

inline bool needs_cuda(BufferKind kind) { return kind >= BufferKind::cuda_host_alloc; }
inline bool runs_nccl(TestKind kind) {
  return kind == TestKind::allreduce || kind == TestKind::graph;
}

struct BufferSize {
  std::uint64_t bytes = kMiB;
  bool nccl = false;  ///< NCCL's own three regions, in place of `bytes`

  std::string name() const { return nccl ? "nccl" : exact_size(bytes); }
  bool operator==(const BufferSize&) const = default;
};
BOOST_DESCRIBE_STRUCT(BufferSize, (), (bytes, nccl))

/// What one batch of trials tests.
struct Case {
  BufferKind buffer = BufferKind::plain;  ///< of reg-mr alone
  BufferSize size{};
  PressureKind pressure = PressureKind::none;
  TestKind test = TestKind::reg_mr;
  std::string variant{};  ///< graph's cold or warm, or the name of a user's test

  /// As the reproducer prints it.
  std::string batch_name() const;
  /// What all of one test's cases share: its kind, or the name that the user gave it.
  std::string test_name() const { return test == TestKind::custom ? variant : name_of(test); }
  std::string name() const;
  bool operator==(const Case&) const = default;
};
BOOST_DESCRIBE_STRUCT(Case, (), (buffer, size, pressure, test, variant))

/// A batch for each buffer and size, on each node by itself.
struct RegMrTest {
  static constexpr const char* kTag = "reg-mr";
  std::vector<BufferKind> buffers{BufferKind::plain, BufferKind::held, BufferKind::cuda_host_alloc,
                                  BufferKind::cuda_host_register, BufferKind::cuda_malloc};
  std::vector<BufferSize> sizes{BufferSize{}};
  int trials = 20;
  std::string device;                   ///< empty: the first with a live port
  std::chrono::seconds timeout_s{120};  ///< here and below, for each stage of each trial
};
BOOST_DESCRIBE_STRUCT(RegMrTest, (), (buffers, sizes, trials, device, timeout_s))

struct NcclTest {
  static constexpr const char* kTag = "nccl";
  TestKind program = TestKind::allreduce;
  std::uint64_t size_bytes = kMiB;
  std::uint64_t bandwidth_bytes = 256 * kMiB;  ///< zero to measure none
  Transport transport = Transport::rdma;
  int trials = 5;
  std::chrono::seconds timeout_s{120};
};
BOOST_DESCRIBE_STRUCT(NcclTest, (),
                      (program, size_bytes, bandwidth_bytes, transport, trials, timeout_s))

struct FabricTest {
  static constexpr const char* kTag = "fabric";
  std::uint64_t size_bytes = kGiB;
  int trials = 1;
  std::chrono::seconds timeout_s{120};
};
BOOST_DESCRIBE_STRUCT(FabricTest, (), (size_bytes, trials, timeout_s))

struct CustomTest {
  static constexpr const char* kTag = "custom";
  std::string name{};
  std::string command{};                       ///< for sh -c
  std::optional<std::size_t> node = 0;         ///< none for all
  PressureKind pressure = PressureKind::none;  ///< a workload brings its own
  bool wrapped = true;
  std::string fail_pattern{};
  std::string measure{};  ///< a pattern whose one group is a number
  std::string unit{};
  Better better = Better::higher;
  int trials = 1;
  std::chrono::seconds timeout_s{600};
};
BOOST_DESCRIBE_STRUCT(CustomTest, (),
                      (name, command, node, pressure, wrapped, fail_pattern, measure, unit, better,
                       trials, timeout_s))

/// What a cluster adds for each of its nodes.
struct Placement {
  std::size_t rank = 0;
  std::size_t ranks = 1;
  std::string master = "127.0.0.1";
  std::string fetched_nccl{};  ///< the node's copy, where NCCL was named by its version
  std::string token{};         ///< by which the ranks know each other
};
BOOST_DESCRIBE_STRUCT(Placement, (), (rank, ranks, master, fetched_nccl, token))

using Environment = std::map<std::string, std::string>;

/// The NCCL that the node would load by itself.
constexpr std::string_view kSystemNccl = "system";

/// "2.30.7", as against a path.
bool is_nccl_version(std::string_view name);

/// One start of a reproducer.
struct TestSpec {
  static constexpr const char* kTag = "test";
  std::variant<RegMrTest, NcclTest, FabricTest, CustomTest> test{};
  PressureKind pressure = PressureKind::ballast;
  double floor_percent = 8;
  std::string nccl{};  ///< as the matrix names it; empty if it has no such axis, or none is used
  std::string wrap{};  ///< the start of a shell command
  Environment environment{};
  Placement placement{};

  TestKind kind() const;
  int trials() const;
  bool is_wrapped() const { return !wrap.empty(); }

  /// True if its nodes take each trial together.
  bool is_ranked() const { return kind() != TestKind::reg_mr; }
  /// Which of `count` nodes take part, by rank.
  std::vector<std::size_t> nodes(std::size_t count) const;

  /// After which the reproducer is taken for hung. One with ranks keeps its own time first.
  std::chrono::seconds longest_silence() const;

  /// In the order that they run.
  std::vector<Case> cases() const;

  /// The program and its options, bar its placement: what a person types to run the same test.
  std::vector<std::string> command() const;
};
BOOST_DESCRIBE_STRUCT(TestSpec, (),
                      (test, pressure, floor_percent, nccl, wrap, environment, placement))

}  // namespace krepro
