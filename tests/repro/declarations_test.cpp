// Our own declarations of CUDA and NCCL. They are always held to the ABI that is recorded here, and
// the record to NVIDIA's headers wherever a build has them.
#include <gtest/gtest.h>

#include "repro/gpu/cuda.hpp"
#include "repro/gpu/nccl.hpp"

#if __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>
#define IF_CUDAS_HEADER(check) check
#else
#define IF_CUDAS_HEADER(check)
#endif

#if __has_include(<cuda_runtime_api.h>) && __has_include(<nccl.h>)
// Keeps out the C++ overloads that nccl.h would bring in.
#define __CUDA_RUNTIME_H__  // NOLINT
#include <nccl.h>
#define IF_NCCLS_HEADER(check) check
#else
struct ncclUniqueId;  // NOLINT
#define IF_NCCLS_HEADER(check)
#endif

namespace krepro {
namespace {

/// A type as the ABI passes it: an enum as an int, and a handle as void*.
template <typename Type>
auto as_passed() {
  using Pointee = std::remove_pointer_t<Type>;
  if constexpr (std::is_enum_v<Type>) {
    static_assert(sizeof(Type) == sizeof(int));
    return std::type_identity<int>();
  } else if constexpr (std::is_same_v<Type, ncclUniqueId>) {
    static_assert(sizeof(Type) == sizeof(repro::NcclUniqueId));
    return std::type_identity<repro::NcclUniqueId>();
  } else if constexpr (!std::is_pointer_v<Type>) {
    return std::type_identity<Type>();
  } else if constexpr (std::is_class_v<Pointee> && !std::is_same_v<Pointee, ncclUniqueId>) {
    return std::type_identity<void*>();
  } else {
    return std::type_identity<typename decltype(as_passed<Pointee>())::type*>();
  }
}

template <typename Type>
using AsPassed = typename decltype(as_passed<Type>())::type;

template <typename Result, typename... Arguments>
auto signature(Result (*)(Arguments...)) -> AsPassed<Result> (*)(AsPassed<Arguments>...);

/// Checks a library's functions one by one, and at its end that none was left out.
template <typename Declared>
class AbiRecord {
 public:
  ~AbiRecord() {
    EXPECT_EQ(count_, (sizeof(Declared) - sizeof(repro::Library)) / sizeof(void*))
        << "a function is declared but not recorded";
  }

  template <typename Recorded, typename Ours>
  void expect_ours(const char* name) {
    ++count_;
    expect_same<Recorded, Ours>(name);
  }

  template <typename Recorded, typename Other>
  static void expect_same(const char* name) {
    EXPECT_TRUE((std::is_same_v<Recorded*, Other>)) << name;
  }

 private:
  std::size_t count_ = 0;
};

#define CUDA_FUNCTION(name, ...)                                       \
  record.expect_ours<__VA_ARGS__, decltype(repro::Cuda::name)>(#name); \
  IF_CUDAS_HEADER((record.expect_same<__VA_ARGS__, decltype(signature(&::name))>(#name)))
#define NCCL_FUNCTION(name, ...)                                       \
  record.expect_ours<__VA_ARGS__, decltype(repro::Nccl::name)>(#name); \
  IF_NCCLS_HEADER((record.expect_same<__VA_ARGS__, decltype(signature(&::name))>(#name)))
#define CUDA_CONSTANT(ours, theirs, value)                 \
  EXPECT_EQ(static_cast<int>(repro::Cuda::ours), (value)); \
  IF_CUDAS_HEADER(EXPECT_EQ(static_cast<int>(theirs), (value)))
#define NCCL_RESULT(name, value)                     \
  EXPECT_EQ(repro::Nccl::result_name(value), #name); \
  IF_NCCLS_HEADER(EXPECT_EQ(name, (value)))

TEST(Declarations, MatchCudasFunctions) {
  AbiRecord<repro::Cuda> record;
  CUDA_FUNCTION(cudaGetErrorName, const char*(int));
  CUDA_FUNCTION(cudaDriverGetVersion, int(int*));
  CUDA_FUNCTION(cudaGetDeviceCount, int(int*));
  CUDA_FUNCTION(cudaSetDevice, int(int));
  CUDA_FUNCTION(cudaDeviceGetAttribute, int(int*, int, int));
  CUDA_FUNCTION(cudaHostAlloc, int(void**, std::size_t, unsigned));
  CUDA_FUNCTION(cudaFreeHost, int(void*));
  CUDA_FUNCTION(cudaHostRegister, int(void*, std::size_t, unsigned));
  CUDA_FUNCTION(cudaHostUnregister, int(void*));
  CUDA_FUNCTION(cudaMalloc, int(void**, std::size_t));
  CUDA_FUNCTION(cudaFree, int(void*));
  CUDA_FUNCTION(cudaMemsetAsync, int(void*, int, std::size_t, void*));
  CUDA_FUNCTION(cudaMemcpyAsync, int(void*, const void*, std::size_t, int, void*));
  CUDA_FUNCTION(cudaStreamCreateWithFlags, int(void**, unsigned));
  CUDA_FUNCTION(cudaStreamQuery, int(void*));
  CUDA_FUNCTION(cudaStreamSynchronize, int(void*));
  CUDA_FUNCTION(cudaStreamBeginCapture, int(void*, int));
  CUDA_FUNCTION(cudaStreamEndCapture, int(void*, void**));
  CUDA_FUNCTION(cudaGraphInstantiateWithFlags, int(void**, void*, unsigned long long));
  CUDA_FUNCTION(cudaGraphLaunch, int(void*, void*));
  CUDA_FUNCTION(cudaGraphExecDestroy, int(void*));
  CUDA_FUNCTION(cudaGraphDestroy, int(void*));
}

TEST(Declarations, MatchCudasConstants) {
  CUDA_CONSTANT(kErrorInsufficientDriver, cudaErrorInsufficientDriver, 35);
  CUDA_CONSTANT(kErrorNoDevice, cudaErrorNoDevice, 100);
  CUDA_CONSTANT(kErrorNotReady, cudaErrorNotReady, 600);
  CUDA_CONSTANT(kAttributeIntegrated, cudaDevAttrIntegrated, 18);
  CUDA_CONSTANT(kAttributeGpuDirectRdma, cudaDevAttrGPUDirectRDMASupported, 116);
  CUDA_CONSTANT(kHostToDevice, cudaMemcpyHostToDevice, 1);
  CUDA_CONSTANT(kDeviceToHost, cudaMemcpyDeviceToHost, 2);
  CUDA_CONSTANT(kCaptureThreadLocal, cudaStreamCaptureModeThreadLocal, 1);
  CUDA_CONSTANT(kStreamNonBlocking, cudaStreamNonBlocking, 1);
  CUDA_CONSTANT(kHostAllocMapped, cudaHostAllocMapped, 2);
  CUDA_CONSTANT(kHostRegisterMapped, cudaHostRegisterMapped, 2);
}

TEST(Declarations, MatchNcclsFunctions) {
  AbiRecord<repro::Nccl> record;
  NCCL_FUNCTION(ncclGetVersion, int(int*));
  NCCL_FUNCTION(ncclGetUniqueId, int(repro::NcclUniqueId*));
  NCCL_FUNCTION(ncclCommInitRank, int(void**, int, repro::NcclUniqueId, int));
  NCCL_FUNCTION(ncclCommGetAsyncError, int(void*, int*));
  NCCL_FUNCTION(ncclCommDestroy, int(void*));
  NCCL_FUNCTION(ncclAllReduce, int(const void*, void*, std::size_t, int, int, void*, void*));
}

TEST(Declarations, MatchNcclsConstants) {
  EXPECT_EQ(sizeof(repro::NcclUniqueId), 128U);
  EXPECT_EQ(repro::Nccl::kFloat32, 7);
  IF_NCCLS_HEADER(EXPECT_EQ(ncclFloat32, 7));
  EXPECT_EQ(repro::Nccl::kSum, 0);
  IF_NCCLS_HEADER(EXPECT_EQ(ncclSum, 0));
  NCCL_RESULT(ncclUnhandledCudaError, 1);
  NCCL_RESULT(ncclSystemError, 2);
  NCCL_RESULT(ncclInternalError, 3);
  NCCL_RESULT(ncclInvalidArgument, 4);
  NCCL_RESULT(ncclInvalidUsage, 5);
  NCCL_RESULT(ncclRemoteError, 6);
}

}  // namespace
}  // namespace krepro
