#pragma once

#include <algorithm>
#include <vector>

namespace krepro {

template <typename Value>
void add_once(std::vector<Value>& values, Value value) {
  if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
}

}  // namespace krepro
