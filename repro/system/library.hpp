// A shared library loaded at run time, so that one build serves machines with and without it.
#pragma once

#include <dlfcn.h>

#include <vector>

#include "outcome.hpp"

namespace repro {

/// Never unloaded: CUDA and NCCL leave threads and exit handlers behind.
class Library {
 public:
  /// Loads the first of `names` that loads. Without any, the trial ends as `if_absent`.
  Library(std::string stage, const std::string& what, const std::vector<std::string>& names,
          Outcome if_absent = Outcome::unsupported)
      : stage_(std::move(stage)) {
    std::string first_error;
    for (const std::string& name : names) {
      handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (first_error.empty()) first_error = dlerror();
    }
    throw NotRun(if_absent, stage_, "cannot load " + what + ": " + first_error);
  }

  /// Converts to whichever function pointer it is assigned to.
  struct Symbol {
    void* address;
    template <typename Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address);
    }
  };

  Symbol operator[](const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw NotRun(Outcome::error, stage_, dlerror());
    return {address};
  }

 private:
  std::string stage_;
  void* handle_ = nullptr;
};

}  // namespace repro
