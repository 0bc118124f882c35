#pragma once

#include "diagnosis/findings/finding.hpp"

namespace krepro {

/// True for an Oops, a BUG, a panic, a lockup or a fatal Xid: what no healthy kernel and driver
/// log, whatever programs run on them.
bool is_kernel_failure(const Finding& finding);

}  // namespace krepro
