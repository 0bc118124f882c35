#include "nodes/ssh/host.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "base/archive/archive.hpp"
#include "base/error.hpp"
#include "base/root.hpp"
#include "nodes/cluster/architecture.hpp"

namespace krepro {
namespace {

using namespace std::chrono_literals;

/// Each line is marked, since a login script may print too.
constexpr const char* kFactsScript = R"sh(
fact() { echo; echo "krepro-$1 $2"; }
fact boot "$(cat /proc/sys/kernel/random/boot_id)"
fact architecture "$(uname -m)"
fact user "$(id -un)"
fact home "$HOME"
fact product "$(cat /sys/class/dmi/id/product_name 2>/dev/null)"
fact driver "$(cat /sys/module/nvidia/version 2>/dev/null)"
fact ssh "$SSH_CONNECTION"
fact addresses "$(PATH=$PATH:/sbin ip -4 -brief address show up scope global | tr '\n' ' ')")sh";

HostFacts parse_facts(const std::string& output) {
  const auto fact = [&](const std::string& name) {
    const std::string mark = "krepro-" + name + ' ';
    for (const std::string_view line : split_lines(output)) {
      if (line.starts_with(mark)) return std::string(line.substr(mark.size()));
    }
    return std::string();
  };
  HostFacts facts{fact("boot"), fact("architecture"), fact("user"),
                  fact("home"), fact("product"),      {},
                  {},           fact("driver")};
  const std::string connection = fact("ssh");
  if (const auto ends = split(connection); ends.size() == 4) facts.ssh_address = ends[2];
  const std::string addresses = fact("addresses");
  for (const std::string_view word : split(addresses)) {
    if (contains(word, "/")) facts.addresses.emplace_back(word);
  }
  return facts;
}

std::string disguise_id(const std::string& id) { return sha256_of("krepro" + id).substr(0, 12); }

std::string ip_of(const std::string& address) { return address.substr(0, address.find('/')); }

bool is_neighbour(const std::string& address, const std::string& other) {
  const auto bits = parse_integer<unsigned>(address.substr(address.find('/') + 1)).value_or(32);
  const std::uint64_t differing =
      ntohl(inet_addr(ip_of(address).c_str()) ^ inet_addr(ip_of(other).c_str()));
  return differing != 0 && differing >> (32 - std::min(bits, 32U)) == 0;
}

}  // namespace

Host::Host(std::string name, std::string config, bool is_this_machine)
    : name_(std::move(name)),
      config_(std::move(config)),
      is_this_machine_(is_this_machine || name_ == "local") {}

std::vector<std::string> Host::ssh(const std::vector<std::string>& options) const {
  std::vector<std::string> words = {"ssh"};
  if (!config_.empty()) words.insert(words.end(), {"-F", config_});
  words.insert(words.end(), options.begin(), options.end());
  // A node that has rebooted answers the next keep-alive with a reset. One that is only slow gets
  // two minutes.
  for (const char* option :
       {"ConnectTimeout=15", "ServerAliveInterval=5", "ServerAliveCountMax=24", "ControlPersist=no",
        "ClearAllForwardings=yes", "RemoteCommand=none"}) {
    words.insert(words.end(), {"-o", option});
  }
  if (!uses_agent_) words.insert(words.end(), {"-o", "IdentityAgent=none"});
  words.insert(words.end(), {"--", name_});
  return words;
}

Command Host::command(const std::string& script) const {
  if (is_this_machine_) return {{"sh", "-c", "cd; " + script}};
  const fs::path socket = sockets_.path.empty() ? "none" : sockets_.path / "master";
  Command command{ssh({"-T", "-o", "BatchMode=yes", "-o", "ControlMaster=no", "-S", socket})};
  command.argv.push_back(shell_line({"sh", "-c", script}));
  return command;
}

Command Host::interactive_command(const std::string& script) const {
  if (is_this_machine_) return command(script);
  Command command{
      ssh({isatty(STDIN_FILENO) != 0 ? "-t" : "-T", "-o", "LogLevel=ERROR", "-S", "none"})};
  command.argv.push_back(shell_line({"sh", "-c", script}));
  return command;
}

std::optional<std::string> Host::start_master(std::chrono::seconds patience) {
  const fs::path socket = sockets_.path / "master";
  master_.reset();
  fs::remove(socket);
  if (!find_program("ssh")) return "there is no ssh here; install openssh-client";
  master_ = std::make_unique<Child>(
      Command{ssh({"-N", "-o", fmt::format("ConnectTimeout={}", patience.count()), "-o",
                   "BatchMode=yes", "-o", "ControlMaster=yes", "-S", socket})});
  for (const Deadline start = Clock::now(); Clock::now() < start + 1min;) {
    if (fs::exists(socket)) return login_time_ = Clock::now() - start, std::nullopt;
    if (master_->wait(after(20ms))) return last_line(master_->errors());
  }
  return "the login did not end";
}

std::optional<std::string> Host::connect(std::chrono::seconds patience) {
  helper_.reset();
  if (!is_this_machine_ && !sockets_.path.empty()) {
    if (auto why = start_master(patience)) return why;
  }
  const Finished probe = run_command(command(kFactsScript), 30s);
  HostFacts facts = parse_facts(probe.output);
  if (!probe.succeeded() || facts.boot_id.empty()) return "its shell gave " + probe.describe();
  facts_ = std::move(facts);
  if (!is_this_machine_ && facts_.boot_id == read_value("/proc/sys/kernel/random/boot_id"))
    is_this_machine_ = true;
  return std::nullopt;
}

std::string Host::run(const std::string& script, const std::string& what,
                      Clock::duration limit) const {
  Finished finished = run_command(command(script), limit);
  if (finished.succeeded()) return std::move(finished.output);
  throw Error(what + " gave " + finished.describe(), "Put that right, and try again").at(name_);
}

fs::path Host::put(const std::vector<fs::path>& files) const {
  if (is_this_machine_) return files.at(0).parent_path();
  std::string sums;
  for (const fs::path& file : files) sums += sha256_of_file(file) + file.filename().string();
  fs::path folder = fs::path(facts_.home) / ".cache/krepro/copies" / sha256_of(sums).substr(0, 16);
  // Copies that have not been used for a month go.
  const std::string there =
      run(fmt::format("mkdir -p {0} && touch {0} && find {1} -mindepth 1 -maxdepth 1 -mtime +30 "
                      "-exec rm -rf {{}} + && ls {0}",
                      shell_line({folder}), shell_line({folder.parent_path()})),
          "making " + folder.string());
  for (const fs::path& file : files) {
    if (std::ranges::count(split_lines(there), file.filename().string()) > 0) continue;
    const std::string script = fmt::format(
        R"(cd {} && cat >.part && [ $(wc -c <.part) = {} ] && chmod 755 .part && sync .part && mv .part {})",
        shell_line({folder}), fs::file_size(file), shell_line({"./" / file.filename()}));
    Command copy = command(script);
    copy.argv.insert(copy.argv.begin(), {"sh", "-c", R"(exec "$@" <"$0")", file});
    const Finished copied = run_command(copy, 1h);
    if (copied.succeeded()) continue;
    throw Error(fmt::format("copying {} gave {}", file.string(), copied.describe()),
                "Check that its home folder has room")
        .at(name_);
  }
  return folder;
}

fs::path Host::put_programs(const fs::path& programs) const {
  if (facts_.architecture == guest_architecture().name) return put(list_directory(programs));
  const std::string found = last_line(
      run(R"(echo; k=$(PATH=$HOME/.local/bin:$PATH command -v krepro) && realpath "$k"; true)",
          "looking for krepro"));
  if (found.starts_with('/')) return fs::path(found).parent_path().parent_path() / "libexec/krepro";
  throw Error(fmt::format("it is {} and this krepro is {}, so its programs cannot be copied over",
                          facts_.architecture, guest_architecture().name),
              "Install this version of krepro there, or run krepro on the node itself")
      .at(name_);
}

void Host::keep_helper() {
  // Ours could not kill a root process of this machine, and would wait for it.
  if (!is_this_machine_)
    helper_ = std::make_unique<Child>(command(shell_line({"sudo", "-n", kHelperPath})));
}

std::string Host::exchange(const HelperRequest& request, Clock::duration limit) const {
  const Deadline deadline = after(limit);
  if (helper_ && helper_->wait(Clock::now())) helper_.reset();
  if (helper_) {
    // Out of its place meanwhile, so that a late answer is not taken for the next one's.
    std::unique_ptr<Child> kept = std::move(helper_);
    kept->send(to_line(request));
    while (const auto line = kept->read_line(deadline)) {
      if (line->starts_with("{\"type\":")) return helper_ = std::move(kept), *line;
    }
    // It is not asked again: a second reboot could end the very trial that the first began.
    const Finished lost{kept->wait(Clock::now()), {}, kept->errors()};
    throw Error("it stopped answering (" + lost.describe() + ')', "See krepro status").at(name_);
  }
  Child helper(command(shell_line({"sudo", "-n", kHelperPath})));
  helper.send(to_line(request));
  if (helper.flush(deadline)) helper.close_input();
  const Finished finished{helper.wait(deadline), helper.output(), helper.errors()};
  if (!finished.succeeded() && finished.status && finished.status->code != 255) {
    throw Error("krepro's helper does not run (" + finished.describe() + ')',
                "Run: " + shell_line({"krepro", "setup", name_}))
        .at(name_);
  }
  if (!finished.succeeded())
    throw Error("it stopped answering (" + finished.describe() + ')', "See krepro status")
        .at(name_);
  return last_line(finished.output);
}

HelperReply Host::call_helper(const HelperRequest& request, Clock::duration limit) const {
  const std::string line = exchange(request, limit);
  try {
    HelperReply reply = parse_helper_reply(line);
    if (const auto* error = std::get_if<HelperError>(&reply))
      throw std::runtime_error(error->message);
    return reply;
  } catch (const std::exception& error) {
    throw Error::relayed(name_ + ": " + error.what());
  }
}

Position Host::look() const {
  const std::string release = last_line(
      run(fmt::format("echo; [ -e {} ] || uname -r", kHelperPath), "looking for the helper"));
  if (release.empty() || std::isdigit(release[0]) == 0) return ask(LookRequest{});
  Position untouched;
  untouched.release = release;
  return untouched;
}

Position Host::ask(const HelperRequest& request) const {
  // The others may wait for apt.
  return std::get<Position>(
      call_helper(request, std::holds_alternative<LookRequest>(request) ? 5min : 90min));
}

Survey Host::survey(const SurveyRequest& request) const {
  return std::get<Survey>(call_helper(request, 1h));
}

BugReport Host::bug_report(const BugReportRequest& request) const {
  try {
    return std::get<BugReport>(call_helper(request, request.timeout_s + 1min));
  } catch (const Error& error) {
    return {.trouble = error.what()};
  }
}

HoldPlan Host::holds(const HoldRequest& request) const {
  return std::get<HoldPlan>(call_helper(request, 1h));
}

std::string Host::machine_id() const {
  return disguise_id(last_line(run("echo; cat /etc/machine-id", "reading its id")) + '\n');
}

std::string machine_id() { return disguise_id(read_file("/etc/machine-id")); }

std::string shared_address(const std::vector<HostFacts>& hosts) {
  const HostFacts& first = hosts.front();
  std::vector<std::string> shared = first.addresses;
  for (std::size_t other = 1; other < hosts.size(); ++other) {
    const std::vector<std::string>& theirs = hosts[other].addresses;
    // A bridge such as docker0 has the same address on every machine.
    std::erase_if(shared, [&](const std::string& address) {
      return std::ranges::count(theirs, address) > 0 ||
             std::ranges::none_of(
                 theirs, [&](const std::string& each) { return is_neighbour(address, each); });
    });
  }
  if (shared.empty() && first.ssh_address.empty()) shared = first.addresses;
  if (shared.empty() || std::ranges::count(shared, first.ssh_address, ip_of) > 0)
    return first.ssh_address;
  return ip_of(shared.front());
}

}  // namespace krepro
