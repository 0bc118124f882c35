#include <boost/algorithm/string/replace.hpp>

#include "tests/cli/played_run.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

TEST(TestTable, AStoredRunNeedsNoRowForItsTests) {
  const TempDir home;
  RunPlan plan = small_plan();
  plan.qemu.guests = 2;
  plan.built_in = {kRegMr, "fabric"};
  const RunFolder run = store_played_run(home / "krepro", plan, {Scene(plan)});
  write_file(run.journal(), boost::replace_all_copy(read_file(run.journal()), "fabric", "retired"));
  const Finished shown = run_krepro(home, {"resume", "--json"});
  EXPECT_EQ(exit_code(shown), 0) << shown.errors;
  const Json test = parse_json(shown.output).at("cells").at(0).at("tests").back();
  EXPECT_EQ(test.at("test"), "retired");
  EXPECT_EQ(test.at("role"), "control");
  EXPECT_EQ(exit_code(run_krepro(home, {"report", "--out", home.path()})), 0);
}

}  // namespace

}  // namespace krepro
