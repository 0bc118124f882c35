#pragma once

#include "nightly/night.hpp"

namespace krepro {

/// What the user is to be told of the last of `nights`, which is over. Most nights have nothing.
std::vector<std::string> news_of(const Nights& nights);

}  // namespace krepro
