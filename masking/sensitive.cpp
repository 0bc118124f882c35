#include "masking/sensitive.hpp"

#include <re2/re2.h>

#include <deque>

namespace krepro {
namespace {

bool is(std::string_view text, const RE2& pattern) {
  return RE2::FullMatch({text.data(), text.size()}, pattern);
}

const std::string kHost = R"(([A-Za-z0-9](?:[\w.-]*\w)?))";
const std::string kUser = R"(([A-Za-z_](?:[\w.-]*\w)?))";
const std::string kIs = R"(\\?["']?[ \t]*[=:][ \t]*\\?["']?)";
const std::string kSecretName =
    R"((?i:[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|[_-]pass|_pwd|(?:api|access|private|_|-)key|credentials?|auth|authorization|cookie)(?:_\w+)?))";
const std::string kValue =
    R"re(\[?(?:\\"(.*?)\\"|"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|((?:[^\s"'\\]|\\[^nrt"])+)))re";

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
    add(secret, R"(-----BEGIN [A-Z ]*PRIVATE KEY-----((?s:.)*?)(?:-----END|\z))");
    add(secret,
        R"(://[^\s/:@]*:([^\s/]+)@|://([^\s/:@]{16,})@|hooks\.slack\.com/services/([\w/]+)|/api/webhooks/([\w/-]+))");
    add(secret,
        R"([?&](?i:[\w-]*(?:token|key|secret|sig|signature|password|pass|auth|credential))=([^\s&"'\\#]+))");
    add(secret, R"(\b(?:Bearer|Basic) ([\w.~+/=-]*[\dA-Z=][\w.~+/=-]{7,}))");
    add(secret,
        R"(\b((?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|nvapi-|xox[a-z]-|tskey-)[\w-]{16,}|A[KS]IA[A-Z\d]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))");
    add(secret, R"((?:sshpass|login)\b[^\n|;]{0,80}? -p ?)" + kValue);
    add(secret,
        R"(\s(?:-u|--user)[ =]["']?[A-Za-z][^\s:]*:([^\s"']+)|echo ["']?([^\s"'|]+)["']? *\| *sudo -S)");
    add(serial, R"((?i:serial[ _-]?(?:number|num|no)?|\bs/n|\bsn|asset tag|GPU PDI))" + kIs +
                    R"(([\w-]*\d[\w-]*))");
    add(serial,
        R"((?i:serial number) +([\w-]*\d[\w-]*)|/by-id/(?:nvme|ata|usb)-[\w.-]+_(\w{8,})\b)");
    add(user,
        "/(?:home|Users|media)/" + kUser +
            R"(|\b(?:USER|LOGNAME|USERNAME|SUDO_USER|[Uu]ser(?:name)?)\\?["']? ?= ?\\?["']?)" +
            kUser);
    add(user, "(?:for user|of user|for invalid user|(?:publickey|password) for) '?" + kUser + "|" +
                  kUser + " : (?:TTY|PWD)=|://" + kUser + R"((?::[^\s/]+)?@)");
    add(host,
        kHost + R"(:\d+:\d+ \[\d+\] |\[)" + kHost + R"(:\d+(?: *:\d+){0,2}\])");  // NCCL, UCX, MPI
    add(host, R"((?:\d\d:\d\d:\d\d[\d.,:+Z-]*|\[ *\d+\.\d{6}\]) )" + kHost +
                  R"( (?:kernel|sudo|[\w./()-]+\[\d+\]): )");
    add(host, "Linux " + kHost + R"( \d+\.\d+\.\d|Pid +\d+ on +)" + kHost + " device|(?:peer|to) " +
                  kHost + R"(<\d+>|[Hh]ostname (?:set )?to <)" + kHost);
    add(host, R"((?i:\b(?:host|hostname|_hostname|nodename|master[_-]addr|\w+_host(?:name)?)))" +
                  kIs + kHost + R"(|--(?:host|master[_-]addr|rdzv[_-]endpoint)[ =])" + kHost);
    add(host,
        R"(://(?:[^\s/]*@)?)" + kHost +
            R"(|\b([A-Za-z0-9][\w.-]*\.(?:local|lan|internal|localdomain|home\.arpa|ts\.net))\b)");
    add(word, R"((?i:\bssid)[ :=]+["']([^"'\n]+))");
    return list;
  }();
  return all;
}

void find_settings(const Edits& text,
                   const std::function<void(Sensitive, std::string_view)>& take) {
  static const RE2 kSetting("(?:(--" + kSecretName + R"()(?:["']?, ?| +)|()" + kSecretName +
                                R"()\\?["']?[ \t]*[=:][ \t]*)(?:(?:Bearer|Basic|[Tt]oken) )?)" +
                                kValue,
                            RE2::Latin1);
  text.for_each_match(kSetting, [&](const Edits::Groups& found) {
    // A query's value ends at "&", and has a rule of its own.
    if (text.before(found[0]) == "?" || text.before(found[0]) == "&") return;
    for (std::size_t i = 3; i < found.size(); ++i) {
      const std::string_view value =
          i + 1 < found.size() ? found[i]
                               : found[i].substr(0, found[i].find_last_not_of(",;)}]") + 1);
      if (is_secret_setting(found[1].empty() ? found[2] : found[1], value))
        take(Sensitive::secret, value);
    }
  });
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
  find_settings(text, take);
  for (const Rule& rule : rules()) {
    text.for_each_match(rule.pattern, [&](const Edits::Groups& found) {
      for (std::size_t i = 1; i < found.size(); ++i) {
        if (!found[i].empty()) take(rule.kind, found[i]);
      }
    });
  }
  find_logins(text, take);
}

bool is_secret_setting(std::string_view name, std::string_view value) {
  static const RE2 kSecret(kSecretName, RE2::Latin1);
  static const RE2 kAboutOne(
      R"(CONFIG_.*|(?i:.*_(id|ids|path|file|dir|len|size|count|sock|limit)))", RE2::Latin1);
  static const RE2 kNoSecret(
      R"((?i:|[ymn01]|yes|no|on|off|true|false|none|null|\*+|--.*|\$\{?\w+\}?))", RE2::Latin1);
  static const RE2 kPassword("(?i).*(pass|pwd).*", RE2::Latin1);
  static const RE2 kCount(R"(\d{1,5})");
  return is(name, kSecret) && !is(name, kAboutOne) && !is(value, kNoSecret) &&
         (!is(value, kCount) || is(name, kPassword));
}

bool is_public(Sensitive kind, std::string_view value) {
  // The rest are addresses, which have stand-ins of their own, and source files.
  static const RE2 kNobody(
      R"((?i)|root|nobody|krepro|local|localhost|\(?none\)?|null|true|false|kernel|[\d.]+|[[:xdigit:]]{4}|.*\.(py|c|cc|cpp|h|hpp|cu|go|rs)|)"
      R"((.*\.)?((nvidia|ubuntu|canonical|github|redhat)\.com|(debian|kernel|pytorch|pypi|python|gnu|freedesktop|w3)\.org|)"
      R"((nvcr|docker|ray|readthedocs)\.io|huggingface\.co|launchpad\.net|vllm\.ai))",
      RE2::Latin1);
  if (kind == Sensitive::host || kind == Sensitive::user) return is(value, kNobody);
  return kind == Sensitive::serial ? value.size() < 5 : value.empty();
}

bool is_distinctive(Sensitive kind, std::string_view value) {
  static const RE2 kTrade(
      R"((?i).{0,2}|nvidia|ubuntu|debian|linux|generic|dgx|spark|gb10|gpu|cpu|cuda|nccl|rdma|roce|vllm|ray|docker|qemu|kho|cma|)"
      R"(admin|user|owner|test|node|host|home|master|worker|head|server|client|system|default|dev|lab|api|www|docs|data|the|and|not)",
      RE2::Latin1);
  static const RE2 kEveryday(R"([a-z]{0,9}|.{0,5})", RE2::Latin1);
  constexpr std::size_t kLongestSearched = 512;
  if (value.size() > kLongestSearched) return false;
  return kind == Sensitive::word || !is(value, kind == Sensitive::secret ? kEveryday : kTrade);
}

}  // namespace krepro
