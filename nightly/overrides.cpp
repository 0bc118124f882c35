#include "nightly/overrides.hpp"

#include "base/error.hpp"
#include "nightly/retry.hpp"

namespace krepro {

std::vector<BootTarget> allow_retries(const NightStore& store,
                                      const std::vector<std::string>& releases) {
  const Fd lock = store.lock();
  std::vector<BootTarget> all;
  for (Night& night : store.nights()) {
    const std::vector<BootTarget> allowed = allow_retry(night, releases);
    if (!allowed.empty()) store.save(night);
    all.insert(all.end(), allowed.begin(), allowed.end());
  }
  if (all.empty())
    throw Error("no night has barred that from booting", "See krepro nightly log for what one has");
  return all;
}

std::string accept_speed(const NightStore& store) {
  const Fd lock = store.lock();
  Nights nights = store.nights();
  const auto last = std::find_if(nights.rbegin(), nights.rend(), [](const Night& night) {
    return std::ranges::any_of(night.jobs, [](const NightJob& job) {
      return !job.tests_a_release() && std::ranges::any_of(job.results, &NightResult::slower);
    });
  });
  if (last == nights.rend())
    throw Error("no night was slower than those before it", "See krepro nightly log");
  last->speed_accepted = true;
  store.save(*last);
  return last->date;
}

}  // namespace krepro
