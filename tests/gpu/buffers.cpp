// Makes each kind of CUDA buffer that reg-mr registers, and has the GPU write to it. This much can
// be tried with no RDMA device.
#include <cstdio>

#include "repro/memory/buffer.hpp"

namespace repro {
namespace {

std::int64_t pages_pinned() {
  const ProcFile vmstat("/proc/vmstat");
  return vmstat.number("nr_foll_pin_acquired ").value_or(0) -
         vmstat.number("nr_foll_pin_released ").value_or(0);
}

bool try_kind(Kind kind) {
  constexpr std::size_t kSize = 9'641'984;
  constexpr char kFilling = 0x5a;
  const Cuda& cuda = Cuda::get();
  const std::int64_t pinned_before = pages_pinned();
  const Buffer buffer(kind, kSize);
  const std::int64_t pinned = pages_pinned() - pinned_before;

  const Buffer on_gpu(Kind::cuda_malloc, kSize);
  char* const source = on_gpu.bytes().data();
  std::vector<char> copy(kSize);
  constexpr int kInferDirection = 4;
  cuda.require(cuda.cudaMemsetAsync(source, kFilling, kSize, nullptr), "", "cudaMemsetAsync");
  cuda.require(cuda.cudaMemcpyAsync(buffer.bytes().data(), source, kSize, kInferDirection, nullptr),
               "", "cudaMemcpyAsync");
  cuda.require(
      cuda.cudaMemcpyAsync(copy.data(), buffer.bytes().data(), kSize, kInferDirection, nullptr), "",
      "cudaMemcpyAsync");
  cuda.require(cuda.cudaStreamSynchronize(nullptr), "", "cudaStreamSynchronize");
  const bool right = copy == std::vector<char>(kSize, kFilling);

  std::string support = "can be registered";
  try {
    require_support(kind);
  } catch (const NotRun& why) {
    support = std::string("unsupported for RDMA: ") + why.what();
  }
  std::printf("%s: %s; %ld pages pinned; %s\n",
              kKindNames.at(static_cast<std::size_t>(kind)).data(),
              right ? "holds what the GPU wrote" : "WRONG CONTENT", pinned, support.c_str());
  return right;
}

}  // namespace
}  // namespace repro

int main() try {
  using enum repro::Kind;
  bool right = true;
  for (const repro::Kind kind : {cuda_host_alloc, cuda_host_register, cuda_malloc})
    right &= repro::try_kind(kind);
  return right ? repro::kExitPass : repro::kExitFail;
} catch (const std::exception& error) {
  std::puts(error.what());
  return repro::kExitCouldNotRun;
}
