#include "reports/bundle.hpp"

#include <fmt/format.h>

#include <set>

#include "base/archive.hpp"
#include "base/error.hpp"
#include "reports/json_report.hpp"
#include "reports/markdown.hpp"

namespace krepro {
namespace {

constexpr const char* kBuildScript = "repro/build.sh";

/// Without links, which could lead out of a run that someone else made.
std::set<fs::path> stored_files(const RunFolder& folder) {
  std::set<fs::path> files;
  const auto add = [&](const fs::path& path) {
    if (fs::is_regular_file(fs::symlink_status(path)) && path.extension() != ".part") {
      files.insert(path.lexically_relative(folder.path));
    }
  };
  add(folder.journal());
  add(folder.config());
  for (const fs::path& tree : {folder.reproducer_source(), folder.visits()}) {
    if (!fs::is_directory(fs::symlink_status(tree))) continue;
    for (const fs::path& path : fs::recursive_directory_iterator(tree)) add(path);
  }
  files.erase(kBuildScript);
  return files;
}

void write_archive(const RunFolder& folder, const RunResult& run, const fs::path& top,
                   const fs::path& target) {
  ArchiveWriter archive(target, ArchiveWriter::Format::tar_gz);
  std::string sums;
  const auto add = [&](const fs::path& name, const std::string& content, bool executable = false) {
    archive.add_text(top / name, content, executable);
    sums += fmt::format("{}  {}\n", sha256_of(content), name.string());
  };
  add("summary.md", render_markdown(run));
  add("results.json", render_json(run, std::nullopt));
  std::string script = "#!/bin/sh\nset -e\ncd \"$(dirname \"$0\")\"\n";
  for (const TestKind program : run.header.plan.built_in) script += build_line(program) + '\n';
  add(kBuildScript, script, true);
  for (const fs::path& name : stored_files(folder)) add(name, read_file(folder.path / name));
  archive.add_text(top / "SHA256SUMS", sums);
  archive.close();
}

}  // namespace

fs::path write_bundle(const RunFolder& folder, const RunResult& run, const fs::path& directory) {
  // The id names a file, and the journal may be someone else's.
  std::string name = "krepro-" + run.header.id;
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  fs::path bundle = fs::absolute(directory / (name + ".tar.gz")).lexically_normal();
  const fs::path partial = bundle.string() + ".part";
  try {
    fs::create_directories(directory);
    write_archive(folder, run, name, partial);
    fs::rename(partial, bundle);
  } catch (const std::system_error& error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw Error(fmt::format("cannot write the bundle ({})", error.what()),
                "Name a folder with room that you may write to, with --out");
  }
  return bundle;
}

}  // namespace krepro
