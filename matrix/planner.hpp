#pragma once

#include <functional>

#include "matrix/history.hpp"

namespace krepro {

/// From the history alone, what the cluster in `lane` does next; nothing when it has no more to do.
/// It has no other input and no effect, so a run, a resumed run and a dry run are the same code.
using Planner = std::function<std::optional<Intent>(const History& history, std::size_t lane)>;

/// Visits every cell as often as the plan asks. A visit that was cut short is undone, then made
/// again from its boot, since its idle tests need a boot that has seen no pressure.
Planner matrix_planner(const Plan& plan);

/// That, or the search's.
Planner planner_for(const Plan& plan);

/// Visits that have yet to finish, under way or not. For a search it is a guess, but never a false
/// zero.
std::size_t visits_left(const Plan& plan, const History& history);

/// True while a visit has yet to finish, or to go home.
bool work_remains(const Plan& plan, const History& history);

}  // namespace krepro
