// Allocates and registers each kind of memory, from one page to a large share of RAM, in a process
// that then exits. It reports how much did not come back.
//
//   g++ -std=c++20 -O2 -pthread ledger.cpp -o ledger -libverbs
//   ./ledger

#include <sched.h>

#include "gpu/cuda.hpp"
#include "memory/committed.hpp"
#include "probe/accounts.hpp"
#include "probe/stopwatch.hpp"
#include "verbs/region.hpp"

namespace repro {
namespace {

using Part = std::function<void(RankContext&)>;

/// One part in `parts` of what is free to take. CUDA cannot use CMA, and no pin stays there.
std::size_t share_of_ram(std::int64_t parts) {
  const std::int64_t bytes = std::clamp(headroom(Memory::now()) / parts, kMiB, 32 * kGiB);
  return static_cast<std::size_t>(bytes / kMiB * kMiB);
}

/// A job fills its buffers on one thread, and NCCL registers them on another.
void move_to_another_cpu() {
  cpu_set_t allowed{};
  const int cpu = sched_getcpu();
  if (cpu < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(static_cast<std::size_t>(cpu), &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
}

/// Pinning may move a page, and must keep what is in it.
ibv_mr* register_and_check(RankContext& context, const Device& device, std::span<char> memory) {
  const std::size_t page = page_size();
  for (std::size_t at = 0; at < memory.size(); at += page) std::memcpy(&memory[at], &at, sizeof at);
  move_to_another_cpu();
  ibv_mr* region = register_or_fail(context, device, memory);
  for (std::size_t at = 0; at < memory.size(); at += page) {
    if (std::memcmp(&memory[at], &at, sizeof at) != 0)
      context.fail("ibv_reg_mr_iova2", "changed data", "at byte " + std::to_string(at));
  }
  return region;
}

void release(RankContext& context, ibv_mr* region) {
  require_verb(context, ibv_dereg_mr(region), "ibv_dereg_mr");
}

struct HostMemory {
  int sharing = MAP_PRIVATE;
  int advice = MADV_NOHUGEPAGE;
  std::int64_t parts = 16;
  bool is_locked = false, is_touched = true;

  void operator()(RankContext& context) const {
    const Device device("");
    const std::size_t largest = share_of_ram(parts);
    for (const std::size_t size : sizes_from(page_size(), largest, 8)) {
      const Mapping mapping(size, sharing);
      const std::span<char> memory = mapping.bytes();
      madvise(memory.data(), size, advice);
      if (is_locked && mlock2(memory.data(), size, MLOCK_ONFAULT) != 0) {
        const int error_number = errno;
        blame_memlock_limit(size, error_number);
        fail_with_errno(context, "mlock2", std::to_string(size) + " bytes", error_number);
      }
      ibv_mr* region =
          (is_touched ? register_and_check : register_or_fail)(context, device, memory);
      // The largest is left for the kernel to release, as a job that is killed leaves it.
      if (size < largest) release(context, region);
    }
  }
};

/// A leak of one page or one object shows only when it is repeated.
void churn(RankContext& context) {
  constexpr int kRegions = 2048, kRegionsForEachQueuePair = 8;
  const Device device("");
  for (int i = 0; i < kRegions; ++i) {
    const Mapping page(page_size(), MAP_PRIVATE);
    release(context, register_or_fail(context, device, page.bytes()));
    if (i % kRegionsForEachQueuePair != 0) continue;
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = or_fail(
        context, ibv_create_cq(device.domain()->context, 16, nullptr, nullptr, 0), "ibv_create_cq");
    wanted.cap = {8, 8, 1, 1, 0};
    wanted.qp_type = IBV_QPT_RC;
    ibv_qp* pair = or_fail(context, ibv_create_qp(device.domain(), &wanted), "ibv_create_qp");
    require_verb(context, ibv_destroy_qp(pair), "ibv_destroy_qp");
    require_verb(context, ibv_destroy_cq(wanted.send_cq), "ibv_destroy_cq");
  }
  // What is still counted eats into the memlock limit, though the pages are free.
  const auto pinned = ProcFile("/proc/self/status").number("VmPin:").value_or(0);
  record(context, {{"memory still counted as pinned",
                    "KiB",
                    Better::lower,
                    static_cast<double>(pinned),
                    {},
                    {},
                    64}});
}

void cuda_memory(RankContext& context, bool is_on_host) {
  const Cuda& cuda = Cuda::get();
  const Device device("");
  // A GPU with memory of its own may have less than that share of the host's.
  const std::size_t largest = std::min<std::size_t>(share_of_ram(8), 4 * kGiB);
  for (const std::size_t size : sizes_from(page_size(), largest, 8)) {
    const auto check = [&](int status, const char* call) {
      if (status != 0)
        context.fail(call, cuda.cudaGetErrorName(status), std::to_string(size) + " bytes");
    };
    void* memory = nullptr;
    if (is_on_host) {
      check(cuda.cudaHostAlloc(&memory, size, Cuda::kHostAllocMapped), "cudaHostAlloc");
      release(context, register_and_check(context, device, {static_cast<char*>(memory), size}));
    } else {
      check(cuda.cudaMalloc(&memory, size), "cudaMalloc");
      check(cuda.cudaMemsetAsync(memory, 1, size, nullptr), "cudaMemsetAsync");
      check(cuda.cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
    }
    if (size < largest) check((is_on_host ? cuda.cudaFreeHost : cuda.cudaFree)(memory), "cudaFree");
  }
}

/// Runs `part` in a process of its own, which reports any failure itself.
void keep_account(RankContext& context, const Part& part) {
  context.enter("allocate");
  auto [ours, theirs] = Channel::pair();
  const Account account;
  const pid_t child = fork_tied("krepro-ledger");
  if (child == 0) {
    attempt(context.trial(), [&] { part(context); });
    if (context.trial().outcome != Outcome::pass) context.end();
    theirs.send(pack(context.trial().figures));
    _exit(0);
  }
  int status = 0;
  checked(waitpid(child, &status, 0), "waitpid");
  if (status != 0) context.fail("its process", describe_exit(status), "", Outcome::crash);
  record(context, unpack<std::vector<Figure>>(ours.receive().value()));
  context.enter("exit");
  record(context, {account.close("memory not given back")});
}

int run(int argc, char** argv) {
  const RankedOptions options =
      parse_alone(argc, argv, "Allocates and registers memory, and counts what comes back.");
  const std::vector<std::pair<std::string, Part>> parts = {
      {"private", HostMemory{}},
      {"huge", HostMemory{.advice = MADV_HUGEPAGE, .parts = 2}},
      {"shared", HostMemory{.sharing = MAP_SHARED}},
      {"locked", HostMemory{.is_locked = true}},
      {"untouched", HostMemory{.is_touched = false}},
      {"churn", churn},
      {"cuda-host", [](RankContext& context) { cuda_memory(context, true); }},
      {"cuda", [](RankContext& context) { cuda_memory(context, false); }}};
  Supervisor supervisor(options, "ledger", "");
  for (const auto& part : parts) {
    supervisor.run_batch({"ledger " + part.first,
                          [&](RankContext& context) { keep_account(context, part.second); }});
  }
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
