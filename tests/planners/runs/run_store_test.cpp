#include "planners/runs/run_store.hpp"

#include <sys/resource.h>

#include <csignal>

#include "base/error.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

TEST(RunStore, ASearchWhoseOriginCannotBeStoredIsNoRun) {
  const TempDir store;
  // Of all the run's files, only the origin is too large.
  const RunFolder origin{std::string(2 * kMiB, 'a')};
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{kMiB, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  EXPECT_THROW(create_run(store.path(), small_plan(), std::nullopt, origin), Error);
  EXPECT_THROW(find_run(store.path()), Error);
  const RunFolder run = create_run(store.path(), small_plan(), std::nullopt);
  EXPECT_EQ(find_run(store.path()).path, fs::canonical(run.path));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
}

}  // namespace
}  // namespace krepro
