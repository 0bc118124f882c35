// The built-in tests. To add one, put its program in repro/ and its row in test_table.cpp.
#pragma once

#include "matrix/plan/test_settings.hpp"

namespace krepro {

/// A key of the matrix file, which the program gets as an option: `bandwidth_size` as
/// --bandwidth-size. It takes one of `choices`, or else a size or a
/// count of seconds.
struct TestKey {
  std::string name;
  std::string usual;
  std::string in_guests = usual;
  std::uint64_t least = 0, most = kGiB, multiple_of = 1;
  std::string why_a_multiple{};
  std::vector<std::string> choices{};
  bool is_seconds = false;
  std::string table{};  ///< if it belongs to another row's
};

std::string value_of(const TestKey& key, const TestSettings& settings);

struct TestRow {
  TestKind kind;
  std::string table = kind.id;  ///< of the matrix file, which rows may share
  int trials = 1;
  std::vector<TestKey> keys{};
  std::vector<std::string> variants{""};  ///< a batch for each, as the program names them
  std::string measures_unless_zero{};     ///< a key
  std::size_t fewest_nodes = kind.is_ranked ? 2 : 1;

  bool measures(const TestSettings& settings) const;
};

const std::vector<TestRow>& test_table();
/// Throws Error, with the nearest name.
const TestRow& test_row(const std::string& id);

}  // namespace krepro
