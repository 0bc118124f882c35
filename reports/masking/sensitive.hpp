// Finds the names and secrets that only the words around them give away.
#pragma once

#include "base/names.hpp"
#include "reports/masking/edits.hpp"

namespace krepro {

BOOST_DEFINE_ENUM_CLASS(Sensitive, secret, serial, host, user, word, network)

void find_sensitive(const Edits& text,
                    const std::function<void(Sensitive, std::string_view)>& take);

/// It names nobody, as "localhost" or "github.com".
bool is_public(Sensitive kind, std::string_view value);

/// False if it is also a word of the trade, as the user "nvidia" is, or too short to search for.
/// It is then masked only where the words around it say what it is.
bool is_distinctive(Sensitive kind, std::string_view value);

}  // namespace krepro
