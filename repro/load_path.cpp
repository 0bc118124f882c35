// Times what loading a model depends on: memory, page faults, pinning, a mapped file, and the copy
// from that file to the GPU.
//
//   g++ -std=c++20 -O2 -pthread load_path.cpp -o load-path -libverbs
//   ./load-path                  # writes its file in $TMPDIR, or else /var/tmp

#include <sys/statvfs.h>

#include "gpu/cuda.hpp"
#include "probe/stopwatch.hpp"
#include "verbs/region.hpp"

namespace repro {
namespace {

/// Touches fresh memory. Unmapping it is part of the cost.
auto faulting(std::size_t size, int sharing, int advice) {
  return repeating([=] {
    const Mapping fresh(size, sharing, 2 * kMiB);
    madvise(fresh.bytes().data(), size, advice);
    touch(fresh.bytes());
  });
}

void start_a_process() {
  const pid_t child = checked(fork(), "fork");
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
}

void time_memory(RankContext& context, std::size_t size) {
  context.enter("memory");
  const Mapping mapping(size, MAP_PRIVATE, 2 * kMiB);
  const std::span<char> memory = mapping.bytes();
  madvise(memory.data(), size, MADV_HUGEPAGE);
  madvise(memory.data(), size, MADV_DONTFORK);
  populate(memory);
  const auto copy = [&] { std::memcpy(memory.data(), &memory[size / 2], size / 2); };
  const std::size_t fresh = std::min<std::size_t>(size / 32, 16 * kMiB);
  record(
      context,
      measure({{bandwidth_of("memory copy", size / 2), repeating(copy)},
               {bandwidth_of("page faults", fresh), faulting(fresh, MAP_PRIVATE, MADV_NOHUGEPAGE)},
               {bandwidth_of("huge-page faults", 8 * fresh),
                faulting(8 * fresh, MAP_PRIVATE, MADV_HUGEPAGE)},
               {bandwidth_of("shared-memory faults", fresh),
                faulting(fresh, MAP_SHARED, MADV_NOHUGEPAGE)},
               {latency_of("system call"), repeating([] { getppid(); })},
               {latency_of("process start"), repeating(start_a_process)}}));
}

void time_registration(RankContext& context, std::size_t size) {
  context.enter("register");
  const Device device("");
  const Mapping mapping(size, MAP_PRIVATE);
  madvise(mapping.bytes().data(), size, MADV_NOHUGEPAGE);
  populate(mapping.bytes());
  std::vector<Timed> operations;
  for (const std::size_t bytes : sizes_from(64 * kKiB, size, 32)) {
    operations.push_back({latency_of("registration", bytes), repeating([&, bytes] {
                            ibv_dereg_mr(
                                register_or_fail(context, device, mapping.bytes().first(bytes)));
                          })});
  }
  record(context, measure(operations));
}

/// Each of its pages starts with that page's offset. It has no name, so it goes with the process.
class Weights {
 public:
  Weights(RankContext& context, std::size_t size) : context_(context), size_(size) {
    const char* named = std::getenv("TMPDIR");
    const std::string folder = named != nullptr && *named != '\0' ? named : "/var/tmp";
    struct statvfs disk {};
    const bool has_room =
        statvfs(folder.c_str(), &disk) == 0 && disk.f_bavail * disk.f_frsize >= 2 * size;
    if (has_room) file_ = Fd(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
    if (file_.get() < 0) {
      throw NotRun(Outcome::unsupported, "file",
                   folder + " cannot take a file of " + std::to_string(size / kMiB) +
                       " MiB; make room, or set TMPDIR");
    }
    std::vector<char> block(kMiB, 1);
    for (std::size_t start = 0; start < size; start += block.size()) {
      for (std::size_t at = start; at < start + block.size(); at += kStride)
        std::memcpy(&block[at - start], &at, sizeof at);
      if (write(file_.get(), block.data(), block.size()) != std::ssize(block))
        throw NotRun(Outcome::error, "file", errno_text("writing in " + folder));
    }
    checked(fdatasync(file_.get()), "fdatasync");
  }

  void drop_from_cache() const { posix_fadvise(file_.get(), 0, 0, POSIX_FADV_DONTNEED); }

  void with_mapping(const std::function<void(const char*)>& use) const {
    void* start = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.get(), 0);
    if (start == MAP_FAILED) fail_with_errno(context_, "mmap", "of a file");
    use(static_cast<const char*>(start));
    munmap(start, size_);
  }

  void read_and_check(std::size_t length) const {
    with_mapping([&](const char* bytes) {
      for (std::size_t at = 0; at < length; at += kStride) {
        if (std::memcmp(bytes + at, &at, sizeof at) != 0)
          context_.fail("reading a mapped file", "wrong data", "at byte " + std::to_string(at));
      }
    });
  }

 private:
  static constexpr std::size_t kStride = 4 * kKiB;

  RankContext& context_;
  std::size_t size_;
  Fd file_;
};

void time_file(RankContext& context, std::size_t size) {
  context.enter("file");
  const Weights weights(context, size);
  const auto from_disk = [&](std::size_t count) {
    Clock::duration took{};
    for (std::size_t i = 0; i < count; ++i) {
      weights.drop_from_cache();
      took += time_of([&] { weights.read_and_check(size); });
    }
    return took;
  };
  record(context, measure({{bandwidth_of("mapped file, from disk", size), from_disk},
                           {bandwidth_of("mapped file, cached", size / 8),
                            repeating([&] { weights.read_and_check(size / 8); })}}));
}

void time_gpu(RankContext& context, std::size_t size) {
  context.enter("cuda-init");
  const Cuda& cuda = Cuda::get();
  void* target = nullptr;
  cuda.require(cuda.cudaMalloc(&target, size), "allocate", "cudaMalloc");
  context.enter("file");
  const Weights weights(context, size);
  const auto upload = [&](const char* bytes) {
    int status = cuda.cudaMemcpyAsync(target, bytes, size, Cuda::kHostToDevice, nullptr);
    if (status == 0) status = cuda.cudaStreamSynchronize(nullptr);
    if (status != 0) context.fail("cudaMemcpyAsync", cuda.cudaGetErrorName(status), "from a file");
  };
  context.enter("upload");
  record(context, measure({{bandwidth_of("mapped file to GPU", size),
                            repeating([&] { weights.with_mapping(upload); })}}));
}

int run(int argc, char** argv) {
  std::size_t size = 512 * kMiB;
  const RankedOptions options =
      parse_alone(argc, argv, "Times memory, page faults, pinning and a mapped file.",
                  {{"size", "SIZE", "of the memory and of the file, with M or G (512M)",
                    [&](const auto& text) { size = round_up(parse_size(text), 16 * kMiB); }}});
  Supervisor supervisor(options, "load-path", "");
  for (const auto& part : {std::pair{"memory", &time_memory},
                           {"pinning", &time_registration},
                           {"file", &time_file},
                           {"gpu", &time_gpu}}) {
    supervisor.run_batch({std::string("load-path ") + part.first,
                          [&](RankContext& context) { part.second(context, within_ram(size)); }});
  }
  return supervisor.finish();
}

}  // namespace
}  // namespace repro

int main(int argc, char** argv) { return repro::run_main(repro::run, argc, argv); }
