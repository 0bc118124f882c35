#pragma once

#include <string>

namespace krepro {

/// All that a command starts, however it detaches itself. Unless they are spared, they are stopped
/// when this is destroyed: with SIGTERM, and 2 s later with SIGKILL.
class Offspring {
 public:
  /// The command must have this variable set to mark(), which is how they are found.
  static constexpr const char* kVariable = "KREPRO_STEP";

  Offspring();
  Offspring(const Offspring&) = delete;
  Offspring& operator=(const Offspring&) = delete;
  ~Offspring();

  const std::string& mark() const { return mark_; }
  void spare() { is_spared_ = true; }

 private:
  std::string mark_;
  bool is_spared_ = false;
};

}  // namespace krepro
