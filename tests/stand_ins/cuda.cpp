// A stand-in for libcudart on a GB10: pinned memory is a held buffer, and there is no GPUDirect.
// A stream does its work only when it is asked after, so code that does not wait reads stale data.
#include <deque>
#include <fstream>
#include <functional>
#include <map>

#include "fault.hpp"
#include "repro/memory/buffer.hpp"

namespace {

using stand_in::has_fault;
using Work = std::deque<std::function<void()>>;

struct Stream {
  Work work;
  std::unique_ptr<Work> capture;
};

std::map<void*, std::unique_ptr<repro::Buffer>>& allocations() {
  static std::map<void*, std::unique_ptr<repro::Buffer>> all;
  return all;
}

int allocate(void** address, std::size_t size, repro::Kind kind) {
  auto buffer = std::make_unique<repro::Buffer>(kind, size);
  *address = buffer->bytes().data();
  allocations()[*address] = std::move(buffer);
  return 0;
}

int enqueue(Stream* stream, std::function<void()> action) {
  if (stream == nullptr) return action(), 0;
  (stream->capture ? *stream->capture : stream->work).push_back(std::move(action));
  return 0;
}

constexpr int kErrorMemoryAllocation = 2;
constexpr int kErrorSystemDriverMismatch = 803;
constexpr int kErrorStreamCaptureUnsupported = 900;

int refuse_if(const char* fault) { return has_fault(fault) ? kErrorMemoryAllocation : 0; }

}  // namespace

extern "C" {

const char* cudaGetErrorName(int status) {
  return status == kErrorMemoryAllocation ? "cudaErrorMemoryAllocation" : "cudaErrorUnknown";
}
int cudaDriverGetVersion(int* version) { return *version = 13000, 0; }
int cudaGetDeviceCount(int* count) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(allocations), &self);
  if (has_fault("driver-570") && !std::string_view(self.dli_fname).ends_with(".12"))
    return repro::Cuda::kErrorInsufficientDriver;
  return *count = 1, has_fault("driver-mismatch") ? kErrorSystemDriverMismatch : 0;
}
int cudaSetDevice(int) { return refuse_if("cuda-init"); }
int cudaDeviceGetAttribute(int* value, int attribute, int) {
  const bool discrete = has_fault("discrete") || has_fault("discrete-and-full");
  return *value = attribute == repro::Cuda::kAttributeIntegrated && !discrete ? 1 : 0, 0;
}

int cudaHostAlloc(void** address, std::size_t size, unsigned) {
  return allocate(address, size, repro::Kind::held);
}
int cudaMalloc(void** address, std::size_t size) {
  // A file in memory outlives the process, as a driver's leak does.
  if (has_fault("keeps-memory"))
    std::ofstream("/kept", std::ios::app) << std::string(size / 4, 'x');
  return allocate(address, size, repro::Kind::plain);
}
int cudaFreeHost(void* address) { return allocations().erase(address) == 1 ? 0 : 1; }
int cudaFree(void* address) { return cudaFreeHost(address); }

// With shared page tables, registering locks nothing.
int cudaHostRegister(void*, std::size_t, unsigned) { return 0; }
int cudaHostUnregister(void*) { return 0; }

int cudaStreamCreateWithFlags(Stream** stream, unsigned) { return *stream = new Stream, 0; }
int cudaMemsetAsync(void* to, int value, std::size_t size, Stream* stream) {
  return enqueue(stream, [=] { std::memset(to, value, size); });
}
int cudaMemcpyAsync(void* to, const void* from, std::size_t size, int, Stream* stream) {
  return enqueue(stream, [=] { std::memcpy(to, from, size); });
}
int cudaLaunchHostFunc(Stream* stream, void (*function)(void*), void* data) {
  return enqueue(stream, [=] { function(data); });
}

int cudaStreamQuery(Stream* stream) {
  if (stream->capture) return kErrorStreamCaptureUnsupported;
  if (stream->work.empty()) return 0;
  stream->work.front()();
  stream->work.pop_front();
  return repro::Cuda::kErrorNotReady;
}
int cudaStreamSynchronize(Stream* stream) {
  while (stream != nullptr && cudaStreamQuery(stream) == repro::Cuda::kErrorNotReady) {
  }
  return 0;
}

int cudaStreamBeginCapture(Stream* stream, int) {
  return stream->capture = std::make_unique<Work>(), 0;
}
int cudaStreamEndCapture(Stream* stream, Work** graph) {
  return *graph = stream->capture.release(), refuse_if("capture");
}
int cudaGraphInstantiateWithFlags(Work** executable, const Work* graph, unsigned long long) {
  return *executable = new Work(*graph), refuse_if("instantiate");
}
int cudaGraphLaunch(Work* executable, Stream* stream) {
  for (const auto& action : *executable) enqueue(stream, action);
  if (has_fault("replays-once")) executable->clear();
  return 0;
}
int cudaGraphExecDestroy(Work* executable) { return delete executable, 0; }
int cudaGraphDestroy(Work* graph) { return delete graph, 0; }
}
