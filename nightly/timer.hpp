// The systemd timer. It is the system's and not the user's, so that it needs no login and can
// lift memlock. Changing it takes sudo, which asks for its own password. Both throw Error.
#pragma once

#include "base/process.hpp"
#include "matrix/config/config_upgrades.hpp"

namespace krepro {

constexpr const char* kTimerFile = "/etc/systemd/system/krepro-nightly.timer";

/// `argv` is run as `user`.
std::string render_service(const std::string& user, const std::vector<std::string>& argv);
std::string render_timer(const Window& window);

void install_timer(const Window& window, const std::vector<std::string>& argv);
void remove_timer();

}  // namespace krepro
