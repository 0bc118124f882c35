// NCCL, declared here so that nccl.h is not needed and one build runs against any release.
// These signatures have not changed since 2.18.
#pragma once

#include <glob.h>

#include "../system/library.hpp"
#include "../system/program.hpp"

namespace repro {

struct NcclUniqueId {
  std::array<char, 128> bytes;
};

/// The library that `name` means: a file, a folder or Python environment that holds it, or a
/// Python interpreter. Throws NotRun.
inline std::string find_nccl(std::string name) {
  const char* home = std::getenv("HOME");
  if (name.starts_with("~/") && home != nullptr) name.replace(0, 1, home);
  std::filesystem::path place = name;
  const std::string missing = "there is no libnccl.so.2 at " + name;
  if (!std::filesystem::is_directory(place)) {
    if (!place.filename().string().starts_with("python")) return name;
    Program python(
        {name, "-c", "import nvidia.nccl as n; print(); print(list(n.__path__)[0], end='')"});
    const std::string output = python.read_to_end();
    if (python.status() != 0) {
      throw NotRun(Outcome::error, "load-nccl",
                   name + " does not run, or has no nvidia-nccl package");
    }
    place = output.substr(output.rfind('\n') + 1);
  }
  std::string escaped;
  for (const char letter : place.string())
    escaped += letter == '/' ? "/" : std::string{'\\', letter};
  glob_t found{};
  glob(
      (escaped + "{,/lib,/build/lib,{,/local}/lib/python*/*-packages/nvidia/nccl/lib}/libnccl.so.2")
          .c_str(),
      GLOB_BRACE, nullptr, &found);
  std::string library = found.gl_pathc > 0 ? found.gl_pathv[0] : "";
  globfree(&found);
  if (library.empty())
    throw NotRun(Outcome::error, "load-nccl", missing + "; name the library itself");
  return library;
}

struct Nccl {
  // Values from nccl.h.
  static constexpr int kFloat32 = 7;
  static constexpr int kSum = 0;
  static constexpr std::array<const char*, 9> kResultNames = {
      "ncclSuccess",       "ncclUnhandledCudaError", "ncclSystemError",
      "ncclInternalError", "ncclInvalidArgument",    "ncclInvalidUsage",
      "ncclRemoteError",   "ncclInProgress",         "ncclTimeout"};

  /// An empty `path` means the system's. One that was asked for by name has to load.
  explicit Nccl(const std::string& path)
      : library("load-nccl", "NCCL",
                path.empty()
                    ? std::vector<std::string>{"libnccl.so.2", "/usr/local/cuda/lib64/libnccl.so.2"}
                    : std::vector{path},
                path.empty() ? Outcome::unsupported : Outcome::error) {}

  Library library;
  int (*ncclGetVersion)(int*) = library["ncclGetVersion"];
  int (*ncclGetUniqueId)(NcclUniqueId*) = library["ncclGetUniqueId"];
  int (*ncclCommInitRank)(void**, int, NcclUniqueId, int) = library["ncclCommInitRank"];
  int (*ncclCommGetAsyncError)(void*, int*) = library["ncclCommGetAsyncError"];
  int (*ncclCommDestroy)(void*) = library["ncclCommDestroy"];
  int (*ncclAllReduce)(const void*, void*, std::size_t, int, int, void*,
                       void*) = library["ncclAllReduce"];

  /// 23007 for 2.30.7.
  int version_code() const {
    int code = 0;
    ncclGetVersion(&code);
    return code;
  }

  std::string version() const {
    const int code = version_code();
    return std::to_string(code / 10000) + '.' + std::to_string(code / 100 % 100) + '.' +
           std::to_string(code % 100);
  }

  /// The file that was really mapped.
  std::string path() const {
    Dl_info info{};
    dladdr(reinterpret_cast<void*>(ncclGetVersion), &info);
    std::error_code nameless;  // as is one that krepro's agent carried into a container
    const std::string real = std::filesystem::canonical(info.dli_fname, nameless);
    return nameless ? info.dli_fname : real;
  }

  static std::string result_name(int result) {
    const auto index = static_cast<std::size_t>(result);
    return index < kResultNames.size() ? kResultNames[index]
                                       : "NCCL error " + std::to_string(result);
  }
};

}  // namespace repro
