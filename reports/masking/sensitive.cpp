#include "reports/masking/sensitive.hpp"

#include <re2/re2.h>

#include <deque>

#include "reports/masking/secrets.hpp"

namespace krepro {
namespace {

bool is(std::string_view text, const RE2& pattern) {
  return RE2::FullMatch({text.data(), text.size()}, pattern);
}

const std::string kHost = R"(([A-Za-z0-9](?:[\w.-]*\w)?))";
/// A letter of any script, also as JSON, C or a URL escapes it. Not U+2xxx, which is punctuation.
const std::string kWide =
    R"([\xc3-\xdf][\x80-\xbf]|[\xe0\xe1\xe3-\xef][\x80-\xbf]{2}|[\xe0\xe1\xe3-\xef\xf1-\xfc]|)"
    R"(\\u(?:00[c-fC-F]|0[1-9a-fA-F]\w|[13-9a-cA-C]\w\w)\w|(?:\\x|%)[89a-eA-E][[:xdigit:]])";
const std::string kRestOfUser = R"((?:[.-]*(?:\w|)" + kWide + "))*)";
const std::string kUser = "((?:[A-Za-z_]|" + kWide + ')' + kRestOfUser;
const std::string kHomeName = R"(((?:\w|)" + kWide + ')' + kRestOfUser;
const std::string kIs = R"(\\?["']?[ \t]*[=:][ \t]*\\?["']?)";

struct Rule {
  Sensitive kind;
  RE2 pattern;  ///< each of its groups is one

  Rule(Sensitive of, const std::string& source) : kind(of), pattern(source, RE2::Latin1) {}
};

const std::deque<Rule>& rules() {
  using enum Sensitive;
  static const std::deque<Rule> all = [] {
    std::deque<Rule> list;
    const auto add = [&](Sensitive kind, const std::string& source) {
      list.emplace_back(kind, source);
    };
    add(serial, R"((?i:serial[ _-]?(?:number|num|no)?|\bs/n|\bsn|asset tag|GPU PDI))" + kIs +
                    R"(([\w-]*\d[\w-]*))");
    add(serial,
        R"((?i:serial number) +([\w-]*\d[\w-]*)|/by-id/(?:nvme|ata|usb)-[\w.-]+_(\w{8,})\b)");
    add(user, R"((?:/|%2[Ff])(?:home|Users|media)(?:\\?/|%2[Ff]))" + kHomeName + R"(|[\s"'=]~)" +
                  kUser + '/');
    // On Windows a name may have spaces, so it ends at the next backslash if there is one.
    add(user,
        R"((?i:\\(?:Users|home|Documents and Settings))\\+(?:([^\s\\/:*?"<>|]+(?: [^\s\\/:*?"<>|]+){1,2})\\|)" +
            kHomeName + ')');
    add(user,
        R"(\b(?:USER|LOGNAME|USERNAME|SUDO_USER|[Uu]ser(?:name)?)\\?["']? ?= ?\\?["']?)" + kUser);
    add(user, R"(\bipmitool\b[^\n|;]*? -U ?["']?)" + kUser);
    add(host, R"(\bipmitool\b[^\n|;]*? -H ?["']?)" + kHost);
    add(user, "(?:for user|of user|for invalid user|(?:publickey|password) for) '?" + kUser + "|" +
                  kUser + " : (?:TTY|PWD)=|://" + kUser + R"((?::[^\s/]+)?@)");
    add(host,
        kHost + R"(:\d+:\d+ \[\d+\] |\[)" + kHost + R"(:\d+(?: *:\d+){0,2}\])");  // NCCL, UCX, MPI
    add(host, R"((?:\d\d:\d\d:\d\d[\d.,:+Z-]*|\[ *\d+\.\d{6}\]) )" + kHost +
                  R"( (?:kernel|sudo|[\w./()-]+\[\d+\]): )");
    add(host, "(?:connect to host|Connection (?:closed by|reset by|to)) " + kHost +
                  R"( port \d|resolve hostname )" + kHost + ":|Connection to " + kHost +
                  " closed|Permanently added '" + kHost);  // ssh
    // As uname has it, with the build's number or at a line's end. Prose has "Linux driver
    // 580.1.2".
    add(host, "Linux " + kHost + R"( \d+\.\d+\.\d\S* #\d|(?m:^Linux )" + kHost +
                  R"( \d+\.\d+\.\d+-\S+(?: \w+64.*)?\r?$))");
    add(host, R"(Pid +\d+ on +)" + kHost + " device|(?:peer|to) " + kHost +
                  R"(<\d+>|[Hh]ostname (?:set )?to <)" + kHost);
    add(host, R"((?i:\b(?:host|hostname|_hostname|nodename|master[_-]addr|\w+_host(?:name)?)))" +
                  kIs + kHost + R"(|--(?:host|master[_-]addr|rdzv[_-]endpoint)[ =])" + kHost);
    add(host,
        R"(://(?:[^\s/]*@)?)" + kHost +
            R"(|\b([A-Za-z0-9][\w.-]*\.(?:local|lan|internal|localdomain|home\.arpa|ts\.net))\b)");
    add(network,
        R"re((?:(?i:\be?ssid)["']?(?: value)?[ :=]+|wireless network |access point |wifi connect )(?:"([^"\n]+)"|'([^'\n]+)')|)re"
        R"re((?m:^[ \t]*(?i:ssid)(?:=|: +)([^\s"'][^\r\n]*))|(?:(?i:\be?ssid)=|wifi connect )([^\s"',]+))re");
    return list;
  }();
  return all;
}

/// user@host, but no systemd unit, symbol version or image digest.
void find_logins(const Edits& text, const std::function<void(Sensitive, std::string_view)>& take) {
  static const RE2 kLogin(kUser + '@' + kHost, RE2::Latin1);
  static const RE2 kOther(
      R"(.*\.(service|slice|socket|target|timer|scope)|[A-Z]+_[\w.]+|sha\d+|[[:xdigit:]]+|v?[\d.]+\w*|plt|latest|main)");
  static const RE2 kAddress(R"(\d+\.\d+\.\d+\.\d+)");
  text.for_each_match(kLogin, [&](const Edits::Groups& found) {
    if ((is(found[2], kOther) && !is(found[2], kAddress)) || text.before(found[0]) == ":") return;
    take(Sensitive::user, found[1]);
    take(Sensitive::host, found[2]);
  });
}

}  // namespace

void find_sensitive(const Edits& text,
                    const std::function<void(Sensitive, std::string_view)>& take) {
  find_secrets(text, [&](std::string_view value) { take(Sensitive::secret, value); });
  for (const Rule& rule : rules()) {
    text.for_each_match(rule.pattern, [&](const Edits::Groups& found) {
      for (std::size_t i = 1; i < found.size(); ++i) {
        if (!found[i].empty()) take(rule.kind, found[i]);
      }
    });
  }
  find_logins(text, take);
}

bool is_public(Sensitive kind, std::string_view value) {
  // The rest are addresses, which have stand-ins of their own, and source files.
  static const RE2 kNobody(
      R"((?i)|root|nobody|krepro|local|localhost|\(?none\)?|null|true|false|[ymn]|yes|on|off|kernel|[\d.]+|[[:xdigit:]]{4}|.*\.(py|c|cc|cpp|h|hpp|cu|go|rs)|)"
      R"((.*\.)?((nvidia|ubuntu|canonical|github|redhat)\.com|(debian|kernel|pytorch|pypi|python|gnu|freedesktop|w3)\.org|)"
      R"((nvcr|docker|ray|readthedocs)\.io|huggingface\.co|launchpad\.net|vllm\.ai))",
      RE2::Latin1);
  if (kind == Sensitive::host || kind == Sensitive::user)
    return is(value, kNobody) || is_word_of_a_message(value);
  return kind == Sensitive::serial ? value.size() < 5 : value.empty();
}

bool is_distinctive(Sensitive kind, std::string_view value) {
  static const RE2 kTrade(
      R"((?i).?|\D\D|[\dv].|nvidia|ubuntu|debian|linux|generic|dgx|spark|gb10|gpu|cpu|cuda|nccl|rdma|roce|vllm|ray|docker|qemu|kho|cma|)"
      R"(admin|user|owner|test|node|host|home|master|worker|head|server|client|system|default|dev|lab|api|www|docs|data|public|shared|guest|wifi)",
      RE2::Latin1);
  static const RE2 kEveryday(R"([a-z]{0,9}|.{0,5})", RE2::Latin1);
  constexpr std::size_t kLongestSearched = 512;
  if (value.size() > kLongestSearched) return false;
  return kind == Sensitive::word || !is(value, kind == Sensitive::secret ? kEveryday : kTrade);
}

}  // namespace krepro
