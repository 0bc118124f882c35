// An NCCL communicator with its stream, and a sum to check it by.
//
// Nothing here frees anything on the way out: after a failure, freeing can hang on a peer. The
// process is killed instead.
#pragma once

#include "../gpu/cuda.hpp"
#include "../gpu/nccl.hpp"
#include "../ranks/ports.hpp"
#include "../ranks/rank_context.hpp"

namespace repro {

inline void start_cuda(RankContext& context) {
  context.enter("cuda-init");
  Cuda::get();
}

/// In GB/s, as nccl-tests defines it for an AllReduce: the rate that each link has to carry.
inline double bus_bandwidth(std::size_t bytes, int ranks, std::chrono::duration<double> each) {
  return static_cast<double>(bytes) / each.count() / 1e9 * 2 * (ranks - 1) / ranks;
}

/// Two arrays of floats on the GPU.
struct Arrays {
  void* input = nullptr;
  void* output = nullptr;
  std::size_t bytes = 0;

  std::size_t count() const { return bytes / sizeof(float); }
};

class Communicator {
 public:
  Communicator(RankContext& context, const Nccl& nccl) : context_(context), nccl_(nccl) {
    cuda.require(cuda.cudaStreamCreateWithFlags(&stream_, Cuda::kStreamNonBlocking), "allocate",
                 "cudaStreamCreateWithFlags");
    int integrated = 0;
    cuda.require(cuda.cudaDeviceGetAttribute(&integrated, Cuda::kAttributeIntegrated, 0),
                 "allocate", "cudaDeviceGetAttribute");
    context_.trial().nccl->gpu_has_own_memory = integrated == 0;
  }

  const Cuda& cuda = Cuda::get();
  void* stream() const { return stream_; }

  Arrays allocate(std::size_t bytes) const {
    Arrays arrays{.bytes = bytes};
    for (void** array : {&arrays.input, &arrays.output}) {
      cuda.require(cuda.cudaMalloc(array, bytes), "allocate", "cudaMalloc");
      cuda.require(cuda.cudaMemsetAsync(*array, 0, bytes, stream_), "allocate", "cudaMemsetAsync");
    }
    return arrays;
  }

  /// Makes the communicator, once memory is full. NCCL registers its buffers later still, at the
  /// first collective.
  void connect() {
    context_.apply_pressure();
    context_.enter("communicator");
    context_.note_counters();
    NcclUniqueId id{};
    if (context_.rank() == 0) check_nccl(nccl_.ncclGetUniqueId(&id), "ncclGetUniqueId");
    id = context_.exchange(id).front();
    check_nccl(nccl_.ncclCommInitRank(&communicator_, context_.ranks(), id, context_.rank()),
               "ncclCommInitRank");
  }

  /// Gives the input values that no earlier sum had, and clears the output.
  void refill(const Arrays& arrays) {
    ++round_;
    host_.resize(arrays.count());
    for (std::size_t i = 0; i < host_.size(); ++i) host_[i] = term(i, context_.rank() + 1);
    check(cuda.cudaMemcpyAsync(arrays.input, host_.data(), arrays.bytes, Cuda::kHostToDevice,
                               stream_),
          "cudaMemcpyAsync");
    check(cuda.cudaMemsetAsync(arrays.output, 0, arrays.bytes, stream_), "cudaMemsetAsync");
    wait();
    sent_before_ = rdma_bytes_sent();
  }

  void all_reduce(const Arrays& arrays) {
    check_nccl(nccl_.ncclAllReduce(arrays.input, arrays.output, arrays.count(), Nccl::kFloat32,
                                   Nccl::kSum, communicator_, stream_),
               "ncclAllReduce");
  }

  /// Polls, since a network error leaves the stream waiting for ever.
  void wait() {
    for (;; std::this_thread::yield()) {
      const int status = cuda.cudaStreamQuery(stream_);
      int error = 0;
      check_nccl(nccl_.ncclCommGetAsyncError(communicator_, &error), "ncclCommGetAsyncError");
      check_nccl(error, "ncclAllReduce");
      if (status != Cuda::kErrorNotReady) return check(status, "cudaStreamQuery");
    }
  }

  /// Waits for the sum that followed refill(), and checks every value of it.
  void verify(const Arrays& arrays) {
    wait();
    check(cuda.cudaMemcpyAsync(host_.data(), arrays.output, arrays.bytes, Cuda::kDeviceToHost,
                               stream_),
          "cudaMemcpyAsync");
    wait();
    const int weights = context_.ranks() * (context_.ranks() + 1) / 2;
    for (std::size_t i = 0; i < host_.size(); ++i) {
      if (host_[i] == term(i, weights)) continue;
      context_.fail("ncclAllReduce", "a wrong sum",
                    "value " + std::to_string(i) + " is " + std::to_string(host_[i]) + ", not " +
                        std::to_string(term(i, weights)));
    }
    // Past this, every rank's data has arrived, and the kernel's cached counters have aged.
    context_.barrier();
    std::this_thread::sleep_for(30ms);
    const std::optional<std::int64_t> sent = rdma_bytes_sent();
    if (sent && sent_before_) context_.trial().nccl->rdma_bytes = *sent - *sent_before_;
  }

  void sum_and_check(const Arrays& arrays) {
    refill(arrays);
    all_reduce(arrays);
    verify(arrays);
  }

  void destroy() {
    const std::string tested = context_.trial().stage;
    context_.enter("destroy");
    context_.barrier();
    check_nccl(nccl_.ncclCommDestroy(communicator_), "ncclCommDestroy");
    context_.trial().stage = tested;
  }

  void check(int status, const char* call) {
    if (status != 0) context_.fail(call, cuda.cudaGetErrorName(status), "");
  }

 private:
  void check_nccl(int result, const char* call) {
    if (result != 0) context_.fail(call, Nccl::result_name(result), std::string("in ") + call);
  }

  /// Never zero, and small enough that a float sums it exactly in any order.
  float term(std::size_t index, int weight) const {
    constexpr std::size_t kPrime = 65521;
    return static_cast<float>(static_cast<int>((index + 977 * round_) % kPrime + 1) * weight);
  }

  RankContext& context_;
  const Nccl& nccl_;
  void* stream_ = nullptr;
  void* communicator_ = nullptr;
  std::size_t round_ = 0;
  std::vector<float> host_;
  std::optional<std::int64_t> sent_before_;
};

}  // namespace repro
