// Our own declarations of CUDA and NCCL, against the real headers.
#include <gtest/gtest.h>

#include "repro/cuda.hpp"
#include "repro/nccl.hpp"

#if __has_include(<cuda_runtime_api.h>) && __has_include(<nccl.h>)
#include <cuda_runtime_api.h>
// Keeps out the C++ overloads that nccl.h would bring in.
#define __CUDA_RUNTIME_H__  // NOLINT
#include <nccl.h>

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

#define EXPECT_DECLARED_RIGHT(Library, name) \
  EXPECT_TRUE((std::is_same_v<decltype(repro::Library::name), decltype(signature(&::name))>))

TEST(Declarations, MatchCudasHeader) {
  EXPECT_DECLARED_RIGHT(Cuda, cudaGetErrorName);
  EXPECT_DECLARED_RIGHT(Cuda, cudaDriverGetVersion);
  EXPECT_DECLARED_RIGHT(Cuda, cudaGetDeviceCount);
  EXPECT_DECLARED_RIGHT(Cuda, cudaSetDevice);
  EXPECT_DECLARED_RIGHT(Cuda, cudaDeviceGetAttribute);
  EXPECT_DECLARED_RIGHT(Cuda, cudaHostAlloc);
  EXPECT_DECLARED_RIGHT(Cuda, cudaFreeHost);
  EXPECT_DECLARED_RIGHT(Cuda, cudaHostRegister);
  EXPECT_DECLARED_RIGHT(Cuda, cudaHostUnregister);
  EXPECT_DECLARED_RIGHT(Cuda, cudaMalloc);
  EXPECT_DECLARED_RIGHT(Cuda, cudaFree);
  EXPECT_DECLARED_RIGHT(Cuda, cudaMemsetAsync);
  EXPECT_DECLARED_RIGHT(Cuda, cudaMemcpyAsync);
  EXPECT_DECLARED_RIGHT(Cuda, cudaStreamCreateWithFlags);
  EXPECT_DECLARED_RIGHT(Cuda, cudaStreamQuery);
  EXPECT_DECLARED_RIGHT(Cuda, cudaStreamSynchronize);
  EXPECT_DECLARED_RIGHT(Cuda, cudaStreamBeginCapture);
  EXPECT_DECLARED_RIGHT(Cuda, cudaStreamEndCapture);
  EXPECT_DECLARED_RIGHT(Cuda, cudaGraphInstantiateWithFlags);
  EXPECT_DECLARED_RIGHT(Cuda, cudaGraphLaunch);
  EXPECT_DECLARED_RIGHT(Cuda, cudaGraphExecDestroy);
  EXPECT_DECLARED_RIGHT(Cuda, cudaGraphDestroy);
  EXPECT_EQ(repro::Cuda::kErrorInsufficientDriver, cudaErrorInsufficientDriver);
  EXPECT_EQ(repro::Cuda::kErrorNoDevice, cudaErrorNoDevice);
  EXPECT_EQ(repro::Cuda::kErrorNotReady, cudaErrorNotReady);
  EXPECT_EQ(repro::Cuda::kAttributeIntegrated, cudaDevAttrIntegrated);
  EXPECT_EQ(repro::Cuda::kAttributeGpuDirectRdma, cudaDevAttrGPUDirectRDMASupported);
  EXPECT_EQ(repro::Cuda::kHostToDevice, cudaMemcpyHostToDevice);
  EXPECT_EQ(repro::Cuda::kDeviceToHost, cudaMemcpyDeviceToHost);
  EXPECT_EQ(repro::Cuda::kCaptureThreadLocal, cudaStreamCaptureModeThreadLocal);
  EXPECT_EQ(repro::Cuda::kStreamNonBlocking, cudaStreamNonBlocking);
  EXPECT_EQ(repro::Cuda::kHostAllocMapped, cudaHostAllocMapped);
  EXPECT_EQ(repro::Cuda::kHostRegisterMapped, cudaHostRegisterMapped);
  for (const int status : {cudaErrorStubLibrary, cudaErrorInsufficientDriver,
                           cudaErrorDevicesUnavailable, cudaErrorSystemNotReady,
                           cudaErrorSystemDriverMismatch, cudaErrorCompatNotSupportedOnDevice}) {
    EXPECT_TRUE(repro::CudaRefusal("", "", status, "").blames_set_up()) << status;
  }
}

TEST(Declarations, MatchNcclsHeader) {
  EXPECT_DECLARED_RIGHT(Nccl, ncclGetVersion);
  EXPECT_DECLARED_RIGHT(Nccl, ncclGetUniqueId);
  EXPECT_DECLARED_RIGHT(Nccl, ncclCommInitRank);
  EXPECT_DECLARED_RIGHT(Nccl, ncclCommGetAsyncError);
  EXPECT_DECLARED_RIGHT(Nccl, ncclCommDestroy);
  EXPECT_DECLARED_RIGHT(Nccl, ncclAllReduce);
  EXPECT_EQ(repro::Nccl::kFloat32, ncclFloat32);
  EXPECT_EQ(repro::Nccl::kSum, ncclSum);
  EXPECT_EQ(repro::Nccl::result_name(ncclUnhandledCudaError), "ncclUnhandledCudaError");
  EXPECT_EQ(repro::Nccl::result_name(ncclSystemError), "ncclSystemError");
  EXPECT_EQ(repro::Nccl::result_name(ncclInternalError), "ncclInternalError");
  EXPECT_EQ(repro::Nccl::result_name(ncclInvalidArgument), "ncclInvalidArgument");
  EXPECT_EQ(repro::Nccl::result_name(ncclInvalidUsage), "ncclInvalidUsage");
  EXPECT_EQ(repro::Nccl::result_name(ncclRemoteError), "ncclRemoteError");
}

}  // namespace
}  // namespace krepro
#else
TEST(Declarations, MatchTheHeaders) { GTEST_SKIP() << "there is no cuda_runtime_api.h and nccl.h"; }
#endif
