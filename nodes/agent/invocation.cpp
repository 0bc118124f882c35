#include "nodes/agent/invocation.hpp"

#include <fmt/format.h>

namespace krepro {
namespace {

constexpr const char* kTokenVariable = "KREPRO_TOKEN";

/// Leaves the program open on descriptor 3 and NCCL on 4, with no name, so that nothing stays
/// behind in the container however the test ends.
std::string receiving_script(const std::vector<fs::path>& carried) {
  std::string script = "folder=$(mktemp -d) || exit; trap 'rm -rf \"$folder\"' EXIT\n";
  for (std::size_t i = 0; i < carried.size(); ++i) {
    script += fmt::format(
        R"sh(file=$folder/{name}; echo; echo '{ask}'; head -c {size} >"$file" || exit
[ $(wc -c <"$file") = {size} ] || {{ echo 'it passes no stdin on; docker needs -i' >&2; exit 1; }}
chmod +x "$file"; exec {fd}<"$file"
)sh",
        fmt::arg("name", shell_line({carried[i].filename()})), fmt::arg("ask", kAskForFile),
        fmt::arg("size", fs::file_size(carried[i])), fmt::arg("fd", 3 + i));
  }
  // Like the files, since the wrap passes on no variable, and every user can read its arguments.
  script += fmt::format("echo; echo '{}'; read -r {} || exit; export {}\n", kAskForToken,
                        kTokenVariable, kTokenVariable);
  return script + R"(rm -rf "$folder"; exec env "$@")" +
         (carried.size() > 1 ? " --nccl=/proc/$$/fd/4" : "");
}

}  // namespace

Invocation invoke(const TestSpec& spec, const fs::path& programs, std::optional<uid_t> user) {
  const Placement& place = spec.placement;
  std::vector<std::string> words = spec.command();
  const fs::path program = programs / words.front();
  words.emplace_back("--steps");
  if (spec.kind.is_ranked) {
    words.insert(words.end(), {fmt::format("--rank={}", place.rank),
                               fmt::format("--ranks={}", place.ranks), "--master=" + place.master});
  }
  if (!spec.is_wrapped()) {
    words.front() = program;
    if (!place.fetched_nccl.empty()) words.push_back("--nccl=" + place.fetched_nccl);
    Environment environment = spec.environment;
    environment[kTokenVariable] = place.token;
    return {{words, environment, user}, {}};
  }
  std::vector<fs::path> carried = {program};
  if (!place.fetched_nccl.empty()) carried.emplace_back(place.fetched_nccl);
  std::vector<std::string> argv = {"sh", "-c", spec.wrap + R"( "$@")",    "wrap",
                                   "sh", "-c", receiving_script(carried), "wrap"};
  for (const auto& [name, value] : spec.environment)
    argv.push_back(fmt::format("{}={}", name, value));
  words.front() = "/proc/self/fd/3";
  argv.insert(argv.end(), words.begin(), words.end());
  return {{argv, {}, user}, carried};
}

}  // namespace krepro
