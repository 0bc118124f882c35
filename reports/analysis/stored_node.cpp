#include "reports/analysis/stored_node.hpp"

#include "base/json.hpp"

namespace krepro {
namespace {

/// A damaged file costs the report that evidence, and no more: verdicts rest on the journal.
template <typename Value>
Value load(const fs::path& file) {
  return try_reading([&] { return parse_json(read_file(file)).get<Value>(); })
      .value.value_or(Value());
}

}  // namespace

StoredNode load_node(const RunFolder& folder, VisitId visit, std::size_t rank) {
  const fs::path files = node_folder(folder.visit(visit), rank);
  StoredNode node{
      load<NodeState>(files / "state.json"), read_if_there(files / "kernel.config"), {}, {}};
  for (const fs::path& file : list_directory(files)) {
    const std::string name = file.filename();
    if (name.starts_with("kernel-")) node.kernel_log += read_if_there(file);
    if (name.starts_with("snapshots-"))
      std::ranges::move(load<std::vector<BatchSnapshot>>(file), std::back_inserter(node.snapshots));
  }
  std::ranges::stable_sort(node.snapshots, {},
                           [](const BatchSnapshot& each) { return each.snapshot.time_us; });
  return node;
}

}  // namespace krepro
