// The GPU's clock and temperature, from the library that comes with its driver.
#pragma once

#include <optional>

#include "../system/library.hpp"

namespace repro {

struct Nvml {
  // Values from nvml.h.
  static constexpr int kClockSm = 1;
  static constexpr int kTemperatureGpu = 0;

  Library library{"sensors", "NVML", {"libnvidia-ml.so.1"}};
  int (*nvmlInit_v2)() = library["nvmlInit_v2"];
  int (*nvmlDeviceGetHandleByIndex_v2)(unsigned, void**) = library["nvmlDeviceGetHandleByIndex_v2"];
  int (*nvmlDeviceGetClockInfo)(void*, int, unsigned*) = library["nvmlDeviceGetClockInfo"];
  int (*nvmlDeviceGetTemperature)(void*, int, unsigned*) = library["nvmlDeviceGetTemperature"];
};

/// Of the first GPU. Each gives nothing where the driver cannot tell.
class Sensors {
 public:
  Sensors() {
    try {
      if (nvml_.emplace().nvmlInit_v2() == 0 && nvml_->nvmlDeviceGetHandleByIndex_v2(0, &gpu_) == 0)
        return;
    } catch (const NotRun&) {
    }
    nvml_.reset();
  }

  std::optional<unsigned> megahertz() const {
    return read(&Nvml::nvmlDeviceGetClockInfo, Nvml::kClockSm);
  }
  std::optional<unsigned> celsius() const {
    return read(&Nvml::nvmlDeviceGetTemperature, Nvml::kTemperatureGpu);
  }

 private:
  std::optional<unsigned> read(int (*Nvml::*call)(void*, int, unsigned*), int which) const {
    unsigned value = 0;
    if (!nvml_ || ((*nvml_).*call)(gpu_, which, &value) != 0) return std::nullopt;
    return value;
  }

  std::optional<Nvml> nvml_;
  void* gpu_ = nullptr;
};

}  // namespace repro
