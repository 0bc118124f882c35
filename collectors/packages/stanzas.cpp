#include "collectors/packages/stanzas.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "base/text.hpp"

namespace krepro {

std::string_view Stanza::operator[](std::string_view name) const {
  for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
    if (boost::iequals(field->first, name)) return field->second;
  }
  return {};
}

void for_each_stanza(std::string_view text, const std::function<void(const Stanza&)>& take) {
  Stanza stanza;
  bool has_package = false;
  const auto end_stanza = [&] {
    if (!stanza.fields.empty()) take(stanza);
    stanza.fields.clear();
    has_package = false;
  };
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.empty() || line == "\r") end_stanza();
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || contains(" \t#", line.substr(0, 1))) continue;
    const bool is_package = boost::iequals(line.substr(0, colon), "Package");
    if (is_package && has_package) end_stanza();
    has_package |= is_package;
    stanza.fields.emplace_back(line.substr(0, colon), trim(line.substr(colon + 1)));
  }
  end_stanza();
}

DpkgStatus::DpkgStatus(const Stanza& package) {
  const auto words = split(package["Status"]);
  if (words.size() == 3) wanted = words[0], flag = words[1], state = words[2];
}

}  // namespace krepro
