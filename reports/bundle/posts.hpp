// Text to paste into each vendor's tracker. What the run did not test is a marked gap.
#pragma once

#include "reports/bundle/account.hpp"

namespace krepro {

struct Post {
  std::string file;
  std::string text;
};

/// None unless a cell failed.
std::vector<Post> write_posts(const Account& account);

/// Which of them fit this finding, and why.
std::string advise_destination(const Account& account);

}  // namespace krepro
