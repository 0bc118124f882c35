#pragma once

#include <string_view>

namespace krepro {

/// A source file that the build put into the program: see krepro_embed in cmake/Helpers.cmake.
struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
};

}  // namespace krepro
