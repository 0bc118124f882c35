// Reads a journal of format 1 as one of today's. The file itself is never rewritten.
#pragma once

#include "base/json.hpp"

namespace krepro {

void upgrade_header_of_format_one(Json& header);

/// Any entry may be passed, since a run of format 1 that is resumed gains entries of today's.
Json upgrade_entry_of_format_one(Json entry);

}  // namespace krepro
