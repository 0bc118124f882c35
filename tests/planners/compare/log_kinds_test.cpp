#include "planners/compare/log_kinds.hpp"

#include "tests/support/support.hpp"

namespace krepro {
namespace {

std::vector<std::string> patterns_of(const std::string& records, const std::string& release = "") {
  std::vector<std::string> patterns;
  for (const LogKind& kind : kinds_of(parse_kmsg(records), release))
    patterns.push_back(kind.pattern + (kind.is_splat ? "!" : ""));
  return patterns;
}

TEST(LogKinds, LeaveOutNumbersTheReleaseAndWhatIsMerelyInformation) {
  EXPECT_THAT(patterns_of("4,1,5,-;rxe0: qp#17 at 0xffff8880 lost 3 packets\n"
                          "4,2,6,-;rxe0: qp#9 at 0x12ab lost 144 packets\n"
                          "6,3,7,-;loop0: detected capacity change\n"
                          "3,4,8,-;no firmware in /lib/firmware/7.0.0-new-kernel\n",
                          "7.0.0-new-kernel"),
              ElementsAre("rxe#: qp## at # lost # packets", "no firmware in /lib/firmware/#"));
}

TEST(LogKinds, CountABacktraceAsItsFirstLine) {
  EXPECT_THAT(patterns_of("4,1,5,-;------------[ cut here ]------------\n"
                          "4,2,5,-;WARNING: mm/gup.c:80 at pin_pages+0x1a/0x90, CPU#0: ledger/71\n"
                          "4,3,5,-;Modules linked in: nvidia\n"
                          "4,4,5,-;CPU: 0 UID: 1000 PID: 71 Comm: ledger Not tainted\n"
                          "4,5,5,-;RIP: 0010:pin_pages+0x1a/0x90\n"
                          "4,6,5,-;x29: ffff800080003d90 x28: 0000000000000000\n"
                          "4,7,5,-;Call Trace:\n4,8,5,-; ib_umem_get+0x10/0x20\n"
                          "4,9,5,-;---[ end trace 0000000000000000 ]---\n"
                          "4,10,6,-;WARNING: mm/gup.c:80 at pin_pages+0x1a/0x90, CPU#1: soak/9\n"),
              ElementsAre("WARNING: mm/gup.c:# at pin_pages+#/#, #!"));
}

}  // namespace
}  // namespace krepro
