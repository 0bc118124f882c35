// The Docker commands behind --container.
#pragma once

#include <string>
#include <vector>

namespace krepro {

/// The start of a shell command that runs the rest in a fresh container of `image`, with the GPU,
/// the RDMA devices and the limits that NCCL needs.
std::string container_wrap(const std::string& image, const std::vector<std::string>& options = {});

/// A container outlives a `docker run` that is killed, and would keep its ballast.
constexpr const char* kRemoveContainers =
    R"sh(docker ps --all --quiet --filter "label=krepro=$(id -u)" | xargs -r docker rm --force)sh";

}  // namespace krepro
