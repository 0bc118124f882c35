#pragma once

#include <boost/describe/class.hpp>
#include <exception>
#include <optional>
#include <string>
#include <type_traits>

namespace krepro {

/// A value from a node, or the reason that it could not be read.
template <typename Value>
struct Reading {
  std::optional<Value> value;
  std::string unavailable;

  BOOST_DESCRIBE_CLASS(Reading, (), (value, unavailable), (), ())
};

/// Runs `read`, keeping what it throws as the reason: no collector may stop a run.
template <typename Read>
Reading<std::invoke_result_t<Read>> try_reading(const Read& read) {
  try {
    return {read(), {}};
  } catch (const std::exception& error) {
    return {std::nullopt, error.what()};
  }
}

}  // namespace krepro
