#include "nodes/commands/offspring.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>
#include <thread>

#include "base/process.hpp"
#include "base/text.hpp"

namespace krepro {
namespace {

bool has_entry(const fs::path& process, const std::string& wanted) {
  std::ifstream environment(process / "environ");
  for (std::string entry; std::getline(environment, entry, '\0');) {
    if (entry == wanted) return true;
  }
  return false;
}

/// Those with the entry, and those in their sessions, which may have cleared their environment.
/// It adds to `sessions`, since one can outlast every process that showed the entry.
std::vector<pid_t> living_with(const std::string& entry, std::set<pid_t>& sessions) {
  std::vector<pid_t> living;
  std::set<pid_t> marked;
  std::error_code ignored;
  for (fs::directory_iterator each("/proc", ignored); each != fs::directory_iterator();
       each.increment(ignored)) {
    const auto pid = parse_integer<pid_t>(each->path().filename().string());
    // A zombie has no executable.
    if (!pid || fs::read_symlink(each->path() / "exe", ignored).empty()) continue;
    living.push_back(*pid);
    if (has_entry(each->path(), entry)) marked.insert(*pid), sessions.insert(getsid(*pid));
  }
  sessions.erase(getsid(0));
  sessions.erase(-1);
  std::erase_if(
      living, [&](pid_t pid) { return !marked.contains(pid) && !sessions.contains(getsid(pid)); });
  return living;
}

}  // namespace

Offspring::Offspring()
    : mark_(fmt::format("{}-{}", getpid(), Clock::now().time_since_epoch().count())) {}

Offspring::~Offspring() {
  if (is_spared_) return;
  const std::string entry = kVariable + ('=' + mark_);
  std::set<pid_t> sessions;
  for (const pid_t pid : living_with(entry, sessions)) kill(pid, SIGTERM);
  const Deadline patience = after(std::chrono::seconds(2));
  const Deadline end = patience + std::chrono::seconds(1);  // one may be stuck in the kernel
  for (std::vector<pid_t> left;
       !(left = living_with(entry, sessions)).empty() && Clock::now() < end;
       std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    if (Clock::now() < patience) continue;
    for (const pid_t pid : left) kill(pid, SIGKILL);
  }
}

}  // namespace krepro
