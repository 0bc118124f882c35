// The limits that docs/developing/architecture.md states.
#include <set>

#include "tests/support/support.hpp"

namespace krepro {
namespace {

const fs::path kTop = KREPRO_SOURCE_DIR;

/// Each folder of the project, from its top, with the files that are directly in it.
std::map<fs::path, std::vector<fs::path>> project_folders() {
  std::map<fs::path, std::vector<fs::path>> folders;
  for (fs::recursive_directory_iterator each(kTop), end; each != end; ++each) {
    const fs::path& path = each->path();
    if (path == kTop / "build" || path.filename().string().starts_with('.')) {
      each.disable_recursion_pending();
    } else if (each->is_regular_file()) {
      folders[path.parent_path().lexically_relative(kTop)].push_back(path);
    }
  }
  return folders;
}

bool is_cpp(const fs::path& file) {
  return file.extension() == ".cpp" || file.extension() == ".hpp";
}

TEST(Layout, NoFolderOutgrowsOneReading) {
  std::set<fs::path> source_folders;
  for (const auto& [folder, files] : project_folders()) {
    std::ptrdiff_t lines = 0;
    for (const fs::path& file : files) {
      const std::string text = read_file(file);
      if (text.find('\0') == std::string::npos) lines += std::ranges::count(text, '\n');
      if (is_cpp(file)) source_folders.insert(*folder.begin());
    }
    EXPECT_LE(files.size(), 30) << folder;
    EXPECT_LE(lines, 2500) << folder;
  }
  EXPECT_THAT(source_folders, SizeIs(AllOf(testing::Gt(5), testing::Le(12))));
}

TEST(Layout, NoFolderUsesOneThatUsesIt) {
  std::map<fs::path, std::set<fs::path>> uses;
  for (const auto& [folder, files] : project_folders()) {
    for (const fs::path& file : files) {
      const std::string text = is_cpp(file) ? read_file(file) : "";
      for (const std::string_view line : split_lines(text)) {
        if (!line.starts_with("#include \"")) continue;
        const fs::path name = split(line, "\"").at(1);
        const fs::path used =
            (fs::exists(kTop / name) ? name : folder / name).lexically_normal().parent_path();
        if (used != folder) uses[folder].insert(used);
      }
    }
  }
  ASSERT_THAT(uses, Not(IsEmpty()));
  // Peel off the folders that use no other that is left. Only a cycle and its users remain.
  for (std::size_t before = 0; std::exchange(before, uses.size()) != uses.size();) {
    std::erase_if(uses, [&](const auto& each) {
      return std::ranges::none_of(each.second,
                                  [&](const fs::path& used) { return uses.contains(used); });
    });
  }
  EXPECT_THAT(uses, IsEmpty());
}

TEST(Layout, TestsMirrorTheSource) {
  const std::set<fs::path> others = {".",   "arm64", "bench",   "data",      "e2e",    "fuzz",
                                     "gpu", "pair",  "project", "stand_ins", "support"};
  for (const auto& [folder, files] : project_folders()) {
    const fs::path tested = folder.lexically_relative("tests");
    if (*folder.begin() != "tests" || others.contains(*tested.begin())) continue;
    EXPECT_TRUE(fs::is_directory(kTop / tested)) << folder;
  }
}

/// One file chooses it and one looks it up. All others ask the Backend what it is like.
TEST(Layout, NothingAsksWhichBackEndItIs) {
  for (const auto& [folder, files] : project_folders()) {
    for (const fs::path& file : files) {
      const std::string text = is_cpp(file) && *folder.begin() != "tests" ? read_file(file) : "";
      EXPECT_FALSE(contains(text, "== BackendId::") || contains(text, "!= BackendId::") ||
                   contains(text, "case BackendId::"))
          << file;
    }
  }
}

}  // namespace

}  // namespace krepro
