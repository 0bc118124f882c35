#include "matrix/verdicts/measurement.hpp"

#include <boost/math/statistics/univariate_statistics.hpp>

namespace krepro {

std::vector<double> medians_by_boot(const std::vector<Measurement>& measurements) {
  std::map<std::tuple<std::string_view, std::string_view, VisitId>, std::size_t> places;
  std::vector<std::vector<double>> boots;
  for (const Measurement& each : measurements) {
    const auto [place, is_new] =
        places.try_emplace({each.name, each.parameter, each.boot}, boots.size());
    (is_new ? boots.emplace_back() : boots[place->second]).push_back(each.value);
  }
  std::vector<double> medians(boots.size());
  for (std::size_t i = 0; i < boots.size(); ++i)
    medians[i] = boost::math::statistics::median(boots[i]);
  return medians;
}

}  // namespace krepro
