// Reads the logs in what a user names: a file, a folder or an archive.
#pragma once

#include "diagnosis/logs/log_reader.hpp"

namespace krepro {

/// The current logs come before the rotated ones. What could not be read, or was no log, is a
/// finding. "-" is stdin.
std::vector<LogReading> read_logs(const fs::path& path);

}  // namespace krepro
