#include "nodes/qemu/kernel_modules.hpp"

#include <algorithm>
#include <map>

#include "base/archive/archive.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

using namespace std::string_view_literals;

std::string canonical_name(std::string_view name) {
  std::string canonical(name);
  std::ranges::replace(canonical, '-', '_');
  return canonical;
}

/// The "depends=a,b" string of the module's .modinfo section.
std::string dependencies_of(const fs::path& module) {
  constexpr std::string_view kKey = "\0depends="sv;
  const std::string content = read_file(module);
  const std::size_t at = content.find(kKey);
  if (at == std::string::npos) return {};
  return content.c_str() + at + kKey.size();
}

struct Gatherer {
  fs::path scratch;
  std::map<std::string, fs::path> waiting{};
  std::vector<fs::path> load_order{};

  void add(std::string_view name) {
    const auto module = waiting.extract(canonical_name(name));
    if (!module) return;
    const fs::path plain = scratch / (module.key() + ".ko");
    decompress(module.mapped(), plain);
    const std::string dependencies = dependencies_of(plain);
    for (const std::string_view dependency : split(dependencies, ",")) add(dependency);
    load_order.push_back(plain);
  }
};

}  // namespace

std::vector<fs::path> gather_modules(const fs::path& tree, const std::vector<std::string>& wanted,
                                     const fs::path& scratch) {
  // Only kernel/: a vendor's RDMA stack in updates/ would not match the in-tree Soft-RoCE.
  if (!fs::is_directory(tree / "kernel")) return {};
  Gatherer gatherer{scratch};
  for (const fs::path& path : fs::recursive_directory_iterator(tree / "kernel")) {
    const std::string file = path.filename();
    if (const std::size_t suffix = file.find(".ko"); suffix != std::string::npos) {
      gatherer.waiting.emplace(canonical_name(file.substr(0, suffix)), path);
    }
  }
  for (const std::string& name : wanted) gatherer.add(name);
  return gatherer.load_order;
}

}  // namespace krepro
