// For libFuzzer: each parser that is ours, chosen by $KREPRO_FUZZ. A parser may refuse its input
// with an exception that its callers expect; anything else is a finding.
#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>
#include <functional>

#include "base/error.hpp"
#include "collectors/boot/boot_setup.hpp"
#include "collectors/rdma/netlink.hpp"
#include "collectors/rdma/tracker.hpp"
#include "diagnosis/explain.hpp"
#include "nodes/helper/rules/hold_rules.hpp"
#include "nodes/helper/system/grub.hpp"
#include "planners/runs/run_result.hpp"
#include "reports/masking/masker.hpp"

namespace krepro {
namespace {

template <typename Refusal>
void unless_refused(const std::function<void()>& parse) {
  try {
    parse();
  } catch (const Refusal&) {
    return;
  }
}

/// Without write_file's syncs, which would be most of the time.
fs::path put_file(const fs::path& name, std::string_view bytes) {
  static const ScratchFolder folder = ScratchFolder::temporary();
  fs::create_directories((folder.path / name).parent_path());
  write_all(open_file(folder.path / name, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes, name);
  return folder.path;
}

void fuzz_kernel_log(std::string_view bytes) {
  format_log(parse_kmsg(bytes));
  std::string cursor;
  unless_refused<std::exception>([&] { parse_journal(bytes, cursor); });
}

void fuzz_netlink(std::string_view bytes) {
  unless_refused<std::exception>([&] { parse_tracker_totals(bytes); });
  unless_refused<std::exception>([&] { parse_tracker_regions(bytes); });
}

void fuzz_grub(std::string_view bytes) {
  menu_path(bytes, "7");
  unless_refused<Error>([&] {
    if (const auto entry = find_entry(bytes, "7")) render_menu({*entry, "7", true, entry});
  });
  put_file("etc/default/grub", bytes);
  put_file(fs::path(kImageSurvey).relative_path(), bytes);
  put_file("etc/apt/preferences", bytes);
  NodeFiles node{"node", {}, {}, collect_boot_setup(Root(put_file("boot/grub/grub.cfg", bytes)))};
  check_nodes({node});
}

void fuzz_journal(std::string_view bytes) {
  unless_refused<std::exception>(
      [&] { judge_run(read_journal(put_file("journal", bytes) / "journal")); });
}

/// Where the chunks fall must not matter.
void fuzz_log_rules(std::string_view bytes) {
  const auto read = [&](std::size_t cut) {
    LogReader reader("log");
    reader.feed(bytes.substr(0, cut));
    reader.feed(bytes.substr(cut));
    std::vector<FindingId> ids;
    for (const Diagnosis& found : explain({reader.finish()}).findings) ids.push_back(found.id);
    return ids;
  };
  if (read(0) != read(bytes.size() / 2)) std::abort();
}

/// No text before it may carry an address through.
void fuzz_masking(std::string_view bytes) {
  const std::string address = "203.77.141.19";
  const auto text = as_maskable_text(std::string(bytes) + "\npeer at " + address + " now\n");
  // Dropping a NUL may join the input's own digits into a longer word that has the address in it.
  if (!text || text->find(address) != text->rfind(address)) return;
  Masker masker(1);
  masker.learn(*text);
  if (contains(masker.mask(*text), address)) std::abort();
}

}  // namespace
}  // namespace krepro

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace krepro;
  static const auto parse =
      std::map<std::string, void (*)(std::string_view)>{
          {"kernel-log", fuzz_kernel_log}, {"netlink", fuzz_netlink},     {"grub", fuzz_grub},
          {"journal", fuzz_journal},       {"log-rules", fuzz_log_rules}, {"masking", fuzz_masking}}
          .at(std::getenv("KREPRO_FUZZ"));
  parse({data, size});
  return 0;
}
