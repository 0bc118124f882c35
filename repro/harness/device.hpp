// An open RDMA device with a protection domain.
#pragma once

#include <infiniband/verbs.h>

#include <memory>
#include <span>

#include "../system/outcome.hpp"

namespace repro {

class Device {
 public:
  /// Opens the device called `name`; without one, the first with a live port, or else the first.
  explicit Device(const std::string& name) {
    ibv_fork_init();  // as NCCL does
    int count = 0;
    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(ibv_get_device_list(&count),
                                                                    ibv_free_device_list);
    if (!list || count == 0) throw NotRun(Outcome::error, "device", "there is no RDMA device");
    std::string names;
    for (ibv_device* device : std::span(list.get(), static_cast<std::size_t>(count))) {
      names += std::string(" ") + device->name;
      if (!name.empty() && name != device->name) continue;
      Context context(ibv_open_device(device), ibv_close_device);
      if (!context) {
        throw NotRun(Outcome::error, "device", errno_text(std::string("opening ") + device->name));
      }
      if (!context_ || (!is_live(context_) && is_live(context))) context_ = std::move(context);
    }
    if (!context_) {
      throw NotRun(Outcome::error, "device", "no RDMA device is called " + name + "; try" + names);
    }
    domain_.reset(ibv_alloc_pd(context_.get()));
    if (!domain_) throw NotRun(Outcome::error, "device", errno_text("ibv_alloc_pd"));
  }

  ibv_pd* domain() const { return domain_.get(); }
  std::string name() const { return context_->device->name; }

 private:
  using Context = std::unique_ptr<ibv_context, int (*)(ibv_context*)>;

  static bool is_live(const Context& context) {
    ibv_port_attr port{};
    return ibv_query_port(context.get(), 1, &port) == 0 && port.state == IBV_PORT_ACTIVE;
  }

  Context context_{nullptr, ibv_close_device};
  std::unique_ptr<ibv_pd, int (*)(ibv_pd*)> domain_{nullptr, ibv_dealloc_pd};
};

}  // namespace repro
