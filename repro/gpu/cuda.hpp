// The CUDA runtime, declared here so that no CUDA header or library is needed to build.
#pragma once

#include <filesystem>

#include "../system/library.hpp"

namespace repro {

/// Streams and graphs are opaque pointers.
struct Cuda {
  // Values from driver_types.h.
  static constexpr int kErrorInsufficientDriver = 35;
  static constexpr int kErrorNoDevice = 100;
  static constexpr int kErrorNotReady = 600;
  static constexpr int kAttributeIntegrated = 18;
  static constexpr int kAttributeGpuDirectRdma = 116;
  static constexpr int kHostToDevice = 1;
  static constexpr int kDeviceToHost = 2;
  static constexpr int kCaptureThreadLocal = 1;
  static constexpr unsigned kStreamNonBlocking = 1;
  static constexpr unsigned kHostAllocMapped = 2;
  static constexpr unsigned kHostRegisterMapped = 2;

  Library library{"cuda-init", "the CUDA runtime", runtimes_to_try()};
  const char* (*cudaGetErrorName)(int) = library["cudaGetErrorName"];
  int (*cudaDriverGetVersion)(int*) = library["cudaDriverGetVersion"];
  int (*cudaGetDeviceCount)(int*) = library["cudaGetDeviceCount"];
  int (*cudaSetDevice)(int) = library["cudaSetDevice"];
  int (*cudaDeviceGetAttribute)(int*, int, int) = library["cudaDeviceGetAttribute"];
  int (*cudaHostAlloc)(void**, std::size_t, unsigned) = library["cudaHostAlloc"];
  int (*cudaFreeHost)(void*) = library["cudaFreeHost"];
  int (*cudaHostRegister)(void*, std::size_t, unsigned) = library["cudaHostRegister"];
  int (*cudaHostUnregister)(void*) = library["cudaHostUnregister"];
  int (*cudaMalloc)(void**, std::size_t) = library["cudaMalloc"];
  int (*cudaFree)(void*) = library["cudaFree"];
  int (*cudaMemsetAsync)(void*, int, std::size_t, void*) = library["cudaMemsetAsync"];
  int (*cudaMemcpyAsync)(void*, const void*, std::size_t, int, void*) = library["cudaMemcpyAsync"];
  int (*cudaStreamCreateWithFlags)(void**, unsigned) = library["cudaStreamCreateWithFlags"];
  int (*cudaStreamQuery)(void*) = library["cudaStreamQuery"];
  int (*cudaStreamSynchronize)(void*) = library["cudaStreamSynchronize"];
  int (*cudaStreamBeginCapture)(void*, int) = library["cudaStreamBeginCapture"];
  int (*cudaStreamEndCapture)(void*, void**) = library["cudaStreamEndCapture"];
  int (*cudaGraphInstantiateWithFlags)(void**, void*, unsigned long long) =
      library["cudaGraphInstantiateWithFlags"];
  int (*cudaGraphLaunch)(void*, void*) = library["cudaGraphLaunch"];
  int (*cudaGraphExecDestroy)(void*) = library["cudaGraphExecDestroy"];
  int (*cudaGraphDestroy)(void*) = library["cudaGraphDestroy"];

  /// The runtime, ready on the first GPU. Throws NotRun where there is none.
  static const Cuda& get() {
    static const Cuda cuda;
    return cuda;
  }

  /// Before get(). pip puts a runtime beside NCCL, and a host may have no other.
  static void look_beside(const std::filesystem::path& nccl) {
    const std::filesystem::path packages = nccl.parent_path().parent_path().parent_path();
    for (const char* file : {"cuda_runtime/lib/libcudart.so.12", "cu13/lib/libcudart.so.13"}) {
      std::error_code absent;
      if (std::filesystem::exists(packages / file, absent))
        runtimes().insert(runtimes().begin(), packages / file);
    }
  }

  /// For calls that only prepare a trial: their failure says nothing about the kernel.
  void require(int status, const char* stage, const std::string& call) const {
    if (status != 0) throw NotRun(Outcome::error, stage, call + ": " + cudaGetErrorName(status));
  }

 private:
  static std::vector<std::string>& runtimes() {
    static std::vector<std::string> names = {"libcudart.so.13", "libcudart.so.12",
                                             "/usr/local/cuda/lib64/libcudart.so"};
    return names;
  }

  /// The first that the driver is new enough for; or else all, so that the first says why not.
  static std::vector<std::string> runtimes_to_try() {
    for (const std::string& name : runtimes()) {
      try {
        int (*count_devices)(int*) = Library("", "", {name})["cudaGetDeviceCount"];
        if (int count = 0; count_devices(&count) != kErrorInsufficientDriver) return {name};
      } catch (const NotRun&) {
        continue;
      }
    }
    return runtimes();
  }

  Cuda() {
    int count = 0;
    int driver = 0;
    const int status = cudaGetDeviceCount(&count);
    // A missing driver and an outdated one give the same status; only the version tells them apart.
    if (status == kErrorInsufficientDriver && cudaDriverGetVersion(&driver) == 0 && driver == 0) {
      throw NotRun(Outcome::unsupported, "cuda-init", "no NVIDIA driver is installed");
    }
    if (status == kErrorNoDevice) {
      throw NotRun(Outcome::unsupported, "cuda-init", "CUDA finds no GPU");
    }
    require(status, "cuda-init", "cudaGetDeviceCount");
    require(cudaSetDevice(0), "cuda-init", "cudaSetDevice");
  }
};

}  // namespace repro
