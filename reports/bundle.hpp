#pragma once

#include "matrix/run_store.hpp"
#include "matrix/verdict.hpp"

namespace krepro {

/// Writes `directory`/krepro-ID.tar.gz and returns its path. It holds the whole run, so once
/// unpacked it is a run's folder again. Throws Error, and then leaves nothing behind.
fs::path write_bundle(const RunFolder& folder, const RunResult& run, const fs::path& directory);

}  // namespace krepro
