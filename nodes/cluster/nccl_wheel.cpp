#include "nodes/cluster/nccl_wheel.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/file.h>

#include <iostream>

#include "base/archive/archive.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

struct Wheel {
  std::string url, version, architecture, sha256;
};

bool needs_cuda_12(const std::string& driver) {
  constexpr int kFirstForCuda13 = 580;
  int branch = 0;
  return RE2::PartialMatch(driver, R"(^(\d+))", &branch) && branch < kFirstForCuda13;
}

std::string package_for(const std::string& driver) {
  return needs_cuda_12(driver) ? "nvidia-nccl-cu12" : "nvidia-nccl-cu13";
}

/// The page that lists the wheels, as PEP 503 has it.
std::string index_page(const std::string& driver) {
  const char* named = std::getenv("PIP_INDEX_URL");
  std::string index = named != nullptr && *named != '\0' ? named : "https://pypi.org/simple";
  if (!index.ends_with('/')) index += '/';
  return index + package_for(driver) + '/' + (index.starts_with("file:") ? "index.html" : "");
}

std::string absolute_url(const std::string& link, const std::string& page) {
  if (contains(link, "://")) return link;
  const std::size_t end =
      link.starts_with('/') ? page.find('/', page.find("://") + 3) : page.rfind('/') + 1;
  return page.substr(0, end) + link;  // curl resolves any ".."
}

void download(const std::string& url, const fs::path& target, const std::string& what) {
  if (!find_program("curl"))
    throw Error("fetching NCCL needs curl", "Run: sudo apt-get install curl");
  const Finished curl = run_command(
      {{"curl", "--fail", "--silent", "--show-error", "--location", "--globoff", "--retry", "2",
        "--connect-timeout", "30", "--speed-time", "120", "--output", target, "--url", url}},
      2h);
  // Not by its URL, which may hold a mirror's password.
  if (curl.succeeded()) return;
  throw Error(fmt::format("cannot download {} ({})", what, curl.describe()),
              "Check the network and the disk, set PIP_INDEX_URL to a mirror, or name a "
              "libnccl.so.2 by its path");
}

std::vector<Wheel> list_wheels(const std::string& architecture, const std::string& driver,
                               const fs::path& scratch) {
  static const RE2 link(
      R"re(href=["']((?:[^"'#]*/)?nvidia_nccl_cu1[23]-([0-9.]+)-[^"'#/]*linux[^"'#/]*_(x86_64|aarch64)\.whl)#sha256=([0-9a-f]{64}))re");
  download(index_page(driver), scratch, "the list of NCCL's releases");
  const std::string page = read_file(scratch, 16 * kMiB);
  std::vector<Wheel> wheels;
  Wheel wheel;
  for (re2::StringPiece rest(page); RE2::FindAndConsume(&rest, link, &wheel.url, &wheel.version,
                                                        &wheel.architecture, &wheel.sha256);) {
    if (wheel.architecture == architecture) wheels.push_back(wheel);
  }
  return wheels;
}

Wheel find_wheel(const NcclRelease& release, const fs::path& scratch) {
  std::vector<std::string> versions;
  for (const Wheel& wheel : list_wheels(release.architecture, release.driver, scratch)) {
    if (wheel.version == release.version) return wheel;
    versions.push_back(wheel.version);
  }
  throw Error(fmt::format("NVIDIA has no {} {} for {}", package_for(release.driver),
                          release.version, release.architecture),
              versions.empty() ? "Check PIP_INDEX_URL, or name a libnccl.so.2 by its path"
                               : fmt::format("Use one of {}", fmt::join(versions, ", ")));
}

void download_library(const NcclRelease& release, const fs::path& scratch,
                      const fs::path& library) {
  const fs::path file = scratch / "download";
  const Wheel wheel = find_wheel(release, file);
  std::cerr << fmt::format("Fetching NCCL {} for {}, about 200 MB.\n", release.version,
                           release.architecture);
  download(absolute_url(wheel.url, index_page(release.driver)), file, "NCCL " + release.version);
  if (sha256_of_file(file) != wheel.sha256) {
    throw Error("the wheel of NCCL " + release.version + " does not match its checksum",
                "Try again, or use another mirror");
  }
  if (!unzip_file(file, "nvidia/nccl/lib/libnccl.so.2", scratch / "library")) {
    throw Error("the wheel of NCCL " + release.version + " has no libnccl.so.2",
                "Name a library by its path");
  }
  fsync(open_file(scratch / "library", O_RDONLY).get());
  fs::create_directories(library.parent_path());
  fs::rename(scratch / "library", library);
}

}  // namespace

std::vector<std::string> published_nccl_versions(const std::string& architecture,
                                                 const std::string& driver) {
  const ScratchFolder scratch = ScratchFolder::temporary();
  std::vector<std::string> versions;
  for (const Wheel& wheel : list_wheels(architecture, driver, scratch.path / "index"))
    versions.push_back(wheel.version);
  return versions;
}

std::optional<std::string> parse_nccl_version(const std::string& text) {
  std::string version;
  if (RE2::FullMatch(text, R"(v?(\d+\.\d+\.\d+)(?:-\d+)?(?:\+cuda[0-9.]+)?)", &version))
    return version;
  if (!RE2::FullMatch(text, R"(v?\d[0-9.]*)")) return std::nullopt;
  throw Error(fmt::format("'{}' is not a whole version of NCCL", text),
              "Give three numbers, such as 2.30.7");
}

fs::path cached_nccl(const NcclRelease& release) {
  return xdg_folder("XDG_CACHE_HOME", "~/.cache") / "nccl" / release.architecture /
         (release.version + (needs_cuda_12(release.driver) ? "-cu12" : "")) / "libnccl.so.2";
}

fs::path fetch_nccl(const NcclRelease& release) {
  fs::path library = cached_nccl(release);
  if (fs::exists(library)) return library;
  const fs::path scratch = library.parent_path().string() + ".part";
  try {
    fs::create_directories(scratch.parent_path());
    const Fd lock = open_file(scratch.parent_path(), O_RDONLY);
    flock(lock.get(), LOCK_EX);
    const ScratchFolder folder(scratch);
    if (!fs::exists(library)) download_library(release, folder.path, library);
  } catch (const std::system_error& error) {
    throw Error(fmt::format("cannot keep NCCL {} ({})", release.version, error.what()),
                "Set XDG_CACHE_HOME to a folder with 1 GB of room");
  }
  return library;
}

}  // namespace krepro
