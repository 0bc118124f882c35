#pragma once

#include "reports/bundle/account.hpp"

namespace krepro {

/// One page that needs no script and no other file.
std::string render_html(const Account& account);

}  // namespace krepro
