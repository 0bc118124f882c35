// A stand-in for libcudart on a GB10: pinned memory is a held buffer, and there is no GPUDirect.
#include <map>

#include "repro/buffer.hpp"

namespace {

std::map<void*, std::unique_ptr<repro::Buffer>>& allocations() {
  static std::map<void*, std::unique_ptr<repro::Buffer>> all;
  return all;
}

constexpr int kErrorNotSupported = 801;

}  // namespace

extern "C" {

const char* cudaGetErrorName(int) { return "cudaErrorNotSupported"; }
int cudaDriverGetVersion(int* version) { return *version = 13000, 0; }
int cudaGetDeviceCount(int* count) { return *count = 1, 0; }
int cudaSetDevice(int) { return 0; }
int cudaDeviceGetAttribute(int* value, int, int) { return *value = 0; }

int cudaHostAlloc(void** address, std::size_t size, unsigned) {
  auto buffer = std::make_unique<repro::Buffer>(repro::Kind::held, size);
  *address = buffer->bytes().data();
  allocations()[*address] = std::move(buffer);
  return 0;
}
int cudaFreeHost(void* address) { return allocations().erase(address) == 1 ? 0 : 1; }

// With shared page tables, registering locks nothing.
int cudaHostRegister(void*, std::size_t, unsigned) { return 0; }
int cudaHostUnregister(void*) { return 0; }

int cudaMalloc(void**, std::size_t) { return kErrorNotSupported; }
int cudaFree(void*) { return kErrorNotSupported; }
}
