#include "diagnosis/support_report.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <fstream>

#include "base/archive/file_walk.hpp"
#include "base/error.hpp"
#include "diagnosis/tool_output.hpp"

namespace krepro {
namespace {

constexpr std::size_t kMaxReportBytes = 256 * kMiB, kMaxReportFiles = 20'000;

/// The files that collectors read, and the commands that stand in for others.
constexpr std::string_view kReportPaths =
    R"(proc/(?:meminfo|cmdline|version|zoneinfo|pagetypeinfo|net/route|sys/kernel/(?:osrelease|hostname)|)"
    R"(driver/nvidia/(?:version|gpus/[^/]+/information))|etc/(?:fstab|os-release|nccl\.conf|)"
    R"(default/grub(?:\.d/[^/]+)?|apt/preferences(?:\.d/[^/]+)?)|usr/lib/os-release|)"
    R"(boot/(?:config-[^/]+|grub/(?:grub\.cfg|custom\.cfg|grubenv))|var/lib/dpkg/status|)"
    R"((?:sys/fs|var/lib/systemd)/pstore/.+|sys/kernel/(?:security/lockdown|debug/kho/out/scratch_len)|)"
    R"(sos_commands/(?:kernel/(?:dmesg|uname_-a)|dpkg/dpkg_-l|boot/(?:ls_-\w+_\.boot|mokutil_--sb-state)|)"
    R"(dkms/dkms_status|infiniband/(?:ibv_devinfo_-v|ibstat)))";

/// By path, with no slash in front.
using ReportFiles = std::map<std::string, std::string>;

const std::string kDmesg = "sos_commands/kernel/dmesg", kUname = "sos_commands/kernel/uname_-a",
                  kIbstat = "sos_commands/infiniband/ibstat";

/// nvidia-bug-report.sh ends each section with a rule of underscores, and heads it with a file's
/// name or a command. They are kept under the names that a sosreport gives them.
class BugReportSections {
 public:
  explicit BugReportSections(ReportFiles& files) : files_(files) {}

  /// Returns how many bytes it kept.
  std::size_t take(std::string_view line) {
    if (line.starts_with("________________")) {
      section_ = nullptr, is_headed_ = false;
    } else if (section_ != nullptr && !line.starts_with("*** ls:")) {
      section_->append(line) += '\n';
      return line.size() + 1;
    } else if (line.starts_with("uname: ")) {
      files_.try_emplace(kUname, line.substr(line.find(' ') + 1));
    } else if (!trim(line).empty() && !std::exchange(is_headed_, true)) {
      open(trim(line));
    }
    return 0;
  }

 private:
  void open(std::string_view heading) {
    static const RE2 kWanted{std::string(kReportPaths)};
    std::string name;
    if (heading.starts_with("*** /")) name = fs::path(heading.substr(5)).lexically_normal();
    if (heading == "dmesg:" || heading.ends_with("/dmesg")) name = kDmesg;
    if (contains(heading, "ibstat") && !contains(heading, "Skipping")) name = kIbstat;
    if (contains(heading, "ibv_devinfo -v")) name = "sos_commands/infiniband/ibv_devinfo_-v";
    if (RE2::FullMatch(name, kWanted) && !files_.contains(name) && files_.size() < kMaxReportFiles)
      section_ = &files_[name];
  }

  ReportFiles& files_;
  std::string* section_ = nullptr;
  bool is_headed_ = false;
};

class ReportReader : public FileVisitor {
 public:
  bool wants(const std::string& member) override {
    static const RE2 kReport(R"(([^/]+/)?[^/]*(sosreport|bug-report)[^/]*)");
    return RE2::FullMatch(member, member_pattern()) || RE2::FullMatch(member, kReport);
  }

  void read(const FoundFile& file, const ByteStream& content) override {
    std::string path;
    if (!RE2::FullMatch(file.member, member_pattern(), &path))
      return read_bug_report(file.name, content);
    if (contains(path, "../")) return;
    std::string& text = reports[file.name.substr(0, file.name.size() - path.size() - 1)][path];
    for (std::string_view piece = content(); !piece.empty(); piece = content()) {
      count(file.name, piece.size());
      text += piece;
    }
    count(file.name, kMaxReportBytes / kMaxReportFiles);
  }

  void damaged(const std::string& name, const std::string& why) override {
    damage = name + " cannot be read to its end: " + why;
  }

  std::map<std::string, ReportFiles> reports;
  std::string damage;

 private:
  static const RE2& member_pattern() {
    static const RE2 kMember(fmt::format("(?:[^/]+/){{0,2}}?({})", kReportPaths), RE2::Latin1);
    return kMember;
  }

  void read_bug_report(const std::string& name, const ByteStream& content) {
    constexpr std::size_t kLongestLine = 64 * kKiB;
    std::string_view piece = content();
    if (!contains(piece, "NVIDIA bug report log file")) return;
    BugReportSections sections(reports[name]);
    for (std::string line; !piece.empty(); piece = piece.empty() ? content() : piece) {
      const std::size_t end = std::min(piece.find('\n'), piece.size());
      if (line.size() < kLongestLine) line += piece.substr(0, end);
      if (end < piece.size()) count(name, sections.take(trim_end(std::exchange(line, ""))));
      piece.remove_prefix(std::min(end + 1, piece.size()));
    }
  }

  static std::string trim_end(std::string line) {
    return line.erase(line.find_last_not_of('\r') + 1);
  }

  void count(const std::string& name, std::size_t size) {
    if ((kept_ += size) > kMaxReportBytes)
      throw Error(printable(name) + " takes the settings and kernel logs past " +
                      brief_size(kMaxReportBytes),
                  "Give fewer reports at a time, or use krepro explain");
  }

  std::size_t kept_ = 0;
};

void add_boot_images(ReportFiles& files, std::string_view listing) {
  for (const auto& [name, size] : parse_long_listing(listing)) {
    if (name.starts_with("vmlinuz-")) files.try_emplace("boot/" + name);
    files[kImageSurvey + 1] += fmt::format("{} {}\n", name, size);
  }
}

void add_dkms_modules(ReportFiles& files, std::string_view dkms_status) {
  static const RE2 kBuilt(R"((nvidia[\w-]*)[/,] ?(\d[\d.]*), (\w[\w.+-]*), (\w+): installed.*)");
  for (const std::string_view line : split_lines(dkms_status)) {
    std::string name, version, release, machine;
    if (RE2::FullMatch(std::string(line), kBuilt, &name, &version, &release, &machine))
      files.try_emplace(fmt::format("var/lib/dkms/{}/{}/{}/{}/module/nvidia.ko", name, version,
                                    release, machine));
  }
}

/// Adds the files that the commands' output stands in for.
void add_implied_files(ReportFiles& files) {
  const ReportFiles given = files;
  for (const auto& [path, text] : given) {
    if (const auto words = split(path == kUname ? std::string_view(text) : ""); words.size() > 2) {
      files.try_emplace("proc/sys/kernel/hostname", words[1]);
      files.try_emplace("proc/sys/kernel/osrelease", words[2]);
    }
    if (path == "usr/lib/os-release") files.try_emplace("etc/os-release", text);
    if (path.ends_with("dpkg_-l"))
      files.try_emplace("var/lib/dpkg/status", dpkg_status_from_list(text));
    if (path.ends_with("sb-state") && contains(text, "SecureBoot enabled") &&
        !contains(text, "validation is disabled"))
      files["sys/kernel/security/lockdown"] = "[integrity]";
    if (path.ends_with("_.boot")) add_boot_images(files, text);
    if (path.ends_with("dkms_status")) add_dkms_modules(files, text);
  }
  files.try_emplace("proc/self/environ");  // or the reader's own would be judged
}

/// Where no package holds the module and DKMS was not asked, only /lib/modules could tell.
bool shows_nvidia_modules(const ReportFiles& files) {
  const auto status = files.find("var/lib/dpkg/status");
  if (status == files.end()) return false;
  return contains(status->second, "Package: nvidia-dkms-")
             ? files.contains("sos_commands/dkms/dkms_status")
             : contains(status->second, "Package: linux-modules-nvidia-");
}

NodeFiles read_report(const std::string& name, ReportFiles files) {
  add_implied_files(files);
  const ScratchFolder copy = ScratchFolder::temporary();
  const auto now = fs::file_time_type::clock::now();
  for (const auto& [path, text] : files) {
    if (path.starts_with("sos_commands/")) continue;
    std::error_code clashes;
    fs::create_directories((copy.path / path).parent_path(), clashes);
    std::ofstream(copy.path / path) << text;
    fs::last_write_time(copy.path / path, now, clashes);  // none may seem newer than grub.cfg
  }
  NodeFiles node = read_node_files(name, Root(copy.path));
  NodeState& state = node.state;
  if (!state.setup.host_name.empty()) node.name = state.setup.host_name;
  node.boot.shows_nvidia_modules = shows_nvidia_modules(files);
  state.kernel_log = {parse_dmesg(files[kDmesg]), ""};
  if (state.kernel_log.value->empty()) state.kernel_log = {std::nullopt, "the report has no dmesg"};
  state.snapshot.rdma_devices = {std::nullopt, "the report lists no RDMA devices"};
  for (const std::string& listing :
       {kIbstat, std::string("sos_commands/infiniband/ibv_devinfo_-v")}) {
    if (auto devices = parse_rdma_listing(files[listing]); !devices.empty())
      state.snapshot.rdma_devices = {std::move(devices), ""};
  }
  // Ubuntu's flavours tell their page size, which a report does not.
  const std::string release = state.identity.release.value.value_or("");
  if (release.ends_with("-nvidia") || release.ends_with("-generic"))
    state.identity.page_size = {4096, ""};
  if (release.ends_with("-64k")) state.identity.page_size = {65536, ""};
  return node;
}

}  // namespace

std::vector<NodeFiles> read_saved_nodes(const fs::path& path) {
  if (fs::is_directory(path) && !fs::exists(path / "sos_commands") &&
      (fs::exists(path / "proc") || fs::exists(path / "boot") || fs::exists(path / "etc")))
    return {read_node_files(path, Root(fs::canonical(path)))};
  const std::string remedy =
      "Give a sosreport, an nvidia-bug-report.log.gz, or a copy of a node's files. For a log, use "
      "krepro explain";
  ReportReader reader;
  try {
    walk_files(path, reader);
  } catch (const std::system_error& error) {
    throw Error(std::string("cannot read ") + error.what(), remedy);
  }
  std::vector<NodeFiles> nodes;
  for (auto& [name, files] : reader.reports) {
    nodes.push_back(read_report(name, std::move(files)));
    nodes.back().damage = reader.damage;
  }
  if (nodes.empty())
    throw Error(printable(reader.damage.empty() ? path.string() + " is no report of a node"
                                                : reader.damage),
                remedy);
  return nodes;
}

}  // namespace krepro
