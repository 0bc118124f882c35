// bench-nights STORE: leaves 1,000 nights there, and prints the milliseconds that reading them all
// and making the page takes. Their 12 cells change verdict at random, which is the page's worst
// case.
#include <fmt/format.h>

#include <random>

#include "nightly/night_history.hpp"
#include "nightly/night_store.hpp"

int main(int argc, char** argv) {
  using namespace krepro;
  if (argc != 2) return 2;
  const NightStore store(argv[1]);
  std::mt19937 random(1);
  for (int day = 0; day < 1000; ++day) {
    Night night{.id = fmt::format("{:04}", day),
                .date = fmt::format("night {}", day),
                .state = NightState::tested,
                .jobs = {{.run = "0"}}};
    for (int cell = 0; cell < 12; ++cell) {
      night.jobs[0].results.push_back(
          {fmt::format("7.0.0-10{:02}-nvidia -kho, NCCL 2.30.7", cell),
           random() % 2 == 0 ? Grade::pass : Grade::fail,
           "ibv_reg_mr_iova2 fails with ENOMEM in 20 of 20 trials",
           {{"allreduce", 20 + static_cast<double>(random() % 40) / 10, "GB/s"}}});
    }
    store.save(night);
  }
  const Deadline start = Clock::now();
  write_file(store.page(), render_history_page(store.nights()));
  fmt::print("{}\n", (Clock::now() - start) / std::chrono::milliseconds(1));
}
