// What the usual tools print, for a report that has that in place of the files behind it.
#pragma once

#include <map>

#include "collectors/kernel_log.hpp"
#include "collectors/rdma/devices.hpp"

namespace krepro {

/// Of dmesg, with any of its timestamps.
LogLines parse_dmesg(std::string_view text);

/// Of `ibv_devinfo -v` or ibstat. Neither names a port's interface, and ibstat gives no addresses.
std::vector<RdmaDevice> parse_rdma_listing(std::string_view text);

/// From `dpkg -l`, to the form of /var/lib/dpkg/status.
std::string dpkg_status_from_list(std::string_view text);

/// The sizes of the regular files in the first folder of `ls -lR`.
std::map<std::string, std::string> parse_long_listing(std::string_view text);

}  // namespace krepro
