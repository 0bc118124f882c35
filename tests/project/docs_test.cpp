#include "cli/commands.hpp"
#include "collectors/boot/shell_words.hpp"
#include "tests/support/support.hpp"

namespace krepro {
namespace {

const fs::path kSource = KREPRO_SOURCE_DIR;

std::vector<fs::path> doc_pages() {
  std::vector<fs::path> pages = list_directory(kSource);
  pages.insert(pages.end(), fs::recursive_directory_iterator(kSource / "docs"), {});
  std::erase_if(pages, [](const fs::path& page) { return page.extension() != ".md"; });
  return pages;
}

/// The arguments of each krepro command in the page's sh blocks, up to any pipe or redirection.
std::vector<std::vector<std::string>> commands_in(const std::string& page) {
  constexpr std::string_view kOpening = "```sh\n";
  std::vector<std::vector<std::string>> commands;
  for (std::size_t at = 0; (at = page.find(kOpening, at)) != std::string::npos;) {
    at += kOpening.size();
    for_each_statement(page.substr(at, page.find("```", at) - at), {}, [&](const Statement& each) {
      const auto end = std::ranges::find_if(each.words, [](const std::string& word) {
        return word == "|" || word == ">" || word == "<" || word == "&&" || word == "||";
      });
      if (each.words.front() == "krepro") commands.emplace_back(each.words.begin() + 1, end);
    });
  }
  return commands;
}

TEST(Docs, EveryCommandThatTheyShowParses) {
  for (const fs::path& page : doc_pages()) {
    for (const std::vector<std::string>& words : commands_in(read_file(page)))
      EXPECT_NO_THROW(parse_command(words)) << page << ": " << shell_line(words);
  }
  EXPECT_GT(commands_in(read_file(kSource / "README.md")).size(), 5);
  EXPECT_THROW(parse_command({"run", "--no-such-option"}), std::exception);
}

TEST(Docs, EveryExampleMatrixIsAPlan) {
  const TempDir dir;
  const std::vector<fs::path> examples = list_directory(kSource / "docs/examples");
  EXPECT_THAT(examples, Not(IsEmpty()));
  for (const fs::path& example : examples) {
    PlanOverrides overrides;
    if (example.stem() == "guests")
      overrides.qemu_kernels = {dir.write("image", bzimage_header("7.0.0"))};
    EXPECT_THAT(make_plan(read_config(example), overrides).tests(), Not(IsEmpty())) << example;
  }
}

/// As GitHub makes them.
std::set<std::string> anchors_of(const std::string& page) {
  std::set<std::string> anchors = {""};
  for (const std::string_view line : split_lines(page)) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const char letter : trim(line, "# ")) {
      if (letter == ' ' || letter == '-') anchor += '-';
      if (std::isalnum(letter) != 0 || letter == '_')
        anchor += static_cast<char>(std::tolower(letter));
    }
    anchors.insert(anchor);
  }
  return anchors;
}

TEST(Docs, EveryLinkLeadsToAFileAndAHeading) {
  for (const fs::path& page : doc_pages()) {
    const std::string text = read_file(page);
    for (std::size_t at = 0; (at = text.find("](", at)) != std::string::npos;) {
      at += 2;
      const std::string link = text.substr(at, text.find(')', at) - at);
      if (link.starts_with("http") || contains(link, " ")) continue;  // the latter is a C++ lambda
      const std::size_t hash = std::min(link.find('#'), link.size());
      const fs::path target = hash == 0 ? page : page.parent_path() / link.substr(0, hash);
      EXPECT_TRUE(
          fs::exists(target) &&
          anchors_of(read_if_there(target)).contains(link.substr(std::min(hash + 1, link.size()))))
          << page << ": " << link;
    }
  }
}

}  // namespace

}  // namespace krepro
