#include "reports/render/sharing.hpp"

#include "base/archive/archive.hpp"

namespace krepro {

void learn_this_machine(Masker& masker) {
  masker.add(Sensitive::host, trim(read_if_there("/proc/sys/kernel/hostname")));
  if (const char* user = std::getenv("USER")) masker.add(Sensitive::user, user);
}

std::string mask_for_sharing(const JournalHeader& run, std::string_view text) {
  const Json header = run;
  Masker masker(
      parse_integer<std::uint64_t>(sha256_of(dump_json(header)).substr(0, 16), 16).value());
  masker.keep_stand_ins();  // in a bundle, the run has been masked already
  masker.learn_json(header);
  learn_this_machine(masker);
  masker.learn(text);
  return masker.mask(text);
}

}  // namespace krepro
