#include "base/root.hpp"

#include <glob.h>

namespace krepro {

std::vector<fs::path> Root::matching(const std::string& pattern) const {
  std::string top;
  for (const char letter : top_.string()) top += letter == '/' ? "/" : std::string{'\\', letter};
  glob_t found{};
  glob((top + pattern).c_str(), GLOB_BRACE, nullptr, &found);
  std::vector<fs::path> paths;
  for (std::size_t i = 0; i < found.gl_pathc; ++i)
    paths.emplace_back(found.gl_pathv[i] + top_.native().size());
  globfree(&found);
  return paths;
}

}  // namespace krepro
