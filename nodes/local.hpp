#pragma once

#include "nodes/cluster.hpp"

namespace krepro {

/// This machine, as it is: it is never rebooted or changed.
class LocalCluster : public Cluster {
 public:
  /// `programs` holds the agent and the reproducers.
  explicit LocalCluster(fs::path programs) : programs_(std::move(programs)) {}

  Booted boot(const BootTarget& target, const fs::path& logs) override;

 private:
  fs::path programs_;
};

}  // namespace krepro
