#pragma once

#include <string>

namespace krepro {

/// Boot arguments that tell an emulated guest how fast its clock runs; empty where it needs none.
///
/// An x86 kernel times its TSC for a few milliseconds of the boot. If a busy host pauses it then,
/// its clock can run eight times too fast, which spoils every figure and deadline of that boot.
std::string emulated_clock_arguments();

}  // namespace krepro
