#include "tests/support/support.hpp"

#include <sys/utsname.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>
#include <thread>

#include "base/archive/archive.hpp"
#include "base/error.hpp"

namespace krepro {

namespace {

std::string machine_name() {
  utsname names{};
  uname(&names);
  return names.machine;
}

}  // namespace

TempDir::TempDir() {
  std::string name = fs::temp_directory_path() / "krepro's test,XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno(name);
  path_ = fs::canonical(name);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TempDir::write(const fs::path& name, std::string_view content) const {
  fs::path file = *this / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

Command krepro_command(const TempDir& home, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), KREPRO_BUILD_DIR "/bin/krepro");
  return {arguments, {{"XDG_STATE_HOME", home.path()}}};
}

Finished run_krepro(const TempDir& home, std::vector<std::string> arguments) {
  return run_command(krepro_command(home, std::move(arguments)), 20min);
}

int exit_code(const Finished& finished) {
  return finished.status ? finished.status->code.value_or(-1) : -1;
}

bool eventually(const std::function<bool()>& done) {
  for (const Deadline deadline = after(1min); Clock::now() < deadline;) {
    if (done()) return true;
    std::this_thread::sleep_for(5ms);
  }
  return false;
}

namespace {

/// The fields of /proc/PID/stat from the state on; empty once the process has gone.
std::vector<std::string> status_of(const std::string& pid) {
  std::string line;
  try {
    line = read_file("/proc/" + pid + "/stat");
  } catch (const std::system_error&) {
    return {};
  }
  const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1));
  return {fields.begin(), fields.end()};
}

}  // namespace

bool is_running(pid_t pid) {
  const auto status = status_of(std::to_string(pid));
  return !status.empty() && status[0] != "Z";
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const fs::path& entry : list_directory("/proc")) {
    const auto pid = parse_integer<pid_t>(entry.filename().string());
    const auto status = pid ? status_of(entry.filename()) : std::vector<std::string>();
    if (!status.empty() && status[1] == std::to_string(parent)) children.push_back(*pid);
  }
  return children;
}

std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

std::string make_nccl_index(const TempDir& folder, const std::map<std::string, int>& versions) {
  std::string page;
  for (const auto& [version, code] : versions) {
    folder.write("nvidia/nccl/lib/libnccl.so.2",
                 read_file(kStandIns / "libnccl.so.2") + std::to_string(code));
    const std::string wheel =
        "nvidia_nccl_cu13-" + version + "-py3-none-manylinux_2_27_" + machine_name() + ".whl";
    const Finished zipped = run_command({{"cmake", "-E", "chdir", folder.path(), "cmake", "-E",
                                          "tar", "cf", wheel, "--format=zip", "nvidia"}},
                                        1min);
    EXPECT_TRUE(zipped.succeeded()) << zipped.describe();
    page += "<a href=\"../../" + wheel + "#sha256=" + sha256_of_file(folder / wheel) +
            "\">a wheel</a>\n";
  }
  folder.write("simple/nvidia-nccl-cu13/index.html", page);
  return "file://" + boost::replace_all_copy((folder / "simple").string(), " ", "%20");
}

std::string bzimage_header(const std::string& release) {
  std::string image(2048, '\0');
  image[0x1f1] = 1;   // two sectors of set-up code
  image[0x1f4] = 64;  // and 1 KiB of kernel
  image.replace(0x202, 4, "HdrS");
  image[0x20f] = 1;  // the version is at 0x300
  image[0x236] = 1;  // 64-bit
  return image.replace(0x300, release.size() + 4, release + " (a)");
}

}  // namespace krepro
