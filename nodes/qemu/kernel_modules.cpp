#include "nodes/qemu/kernel_modules.hpp"

#include "base/archive/archive.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

Finished run_kmod(const std::string& tool, std::vector<std::string> words) {
  const std::optional<fs::path> program = find_program(tool);
  if (!program)
    throw Error("a guest's modules are found with " + tool, "Run: sudo apt-get install kmod");
  words.insert(words.begin(), *program);
  return run_command({words}, std::chrono::minutes(10));
}

}  // namespace

std::vector<fs::path> gather_modules(const fs::path& tree, const std::vector<std::string>& wanted,
                                     const fs::path& scratch) {
  if (!fs::is_directory(tree / "kernel")) return {};
  // An index of our own: a .deb has none, and a vendor's RDMA stack in updates/ would not match the
  // in-tree Soft-RoCE. kmod may be built to look under /lib or under /usr/lib.
  const ScratchFolder root = ScratchFolder::temporary();
  const std::string release = "0.0";
  fs::create_directories(root.path / "lib/modules" / release);
  fs::create_directory_symlink(fs::absolute(tree / "kernel"),
                               root.path / "lib/modules" / release / "kernel");
  fs::create_directory_symlink(".", root.path / "usr");
  const Finished indexed =
      run_kmod("depmod", {"--config=/dev/null", "--basedir", root.path, release});
  if (!indexed.succeeded())
    throw Error("depmod gave " + indexed.describe(), "Check the modules under " + tree.string());

  std::vector<std::string> words = {
      "--config=/dev/null", "--dirname", root.path, "--set-version", release,
      "--show-depends",     "--all"};
  words.insert(words.end(), wanted.begin(), wanted.end());
  const std::string listed = run_kmod("modprobe", words).output;  // it fails for a built-in one
  const std::string folder = "/lib/modules/" + release + '/';
  std::vector<fs::path> load_order;
  for (const std::string_view line : split_lines(listed)) {
    if (!line.starts_with("insmod ")) continue;
    const fs::path module = split(line.substr(line.rfind(folder) + folder.size())).at(0);
    const std::string file = module.filename();
    const fs::path plain = scratch / (file.substr(0, file.find(".ko")) + ".ko");
    if (std::ranges::count(load_order, plain) > 0) continue;
    decompress(tree / module, plain);
    load_order.push_back(plain);
  }
  return load_order;
}

}  // namespace krepro
