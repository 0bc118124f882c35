#include "reports/masking/secrets.hpp"

#include <re2/re2.h>

#include <deque>

namespace krepro {
namespace {

using TakeSecret = std::function<void(std::string_view)>;

bool fits(std::string_view text, const RE2& pattern) {
  return RE2::FullMatch({text.data(), text.size()}, pattern);
}

const std::string kSecretName =
    R"((?i:[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|passcode|psk|[_-]pass|_pwd?|)"
    R"((?:api|access|account|app|auth|license|private|secret|shared|_|-)key\d?|credentials?|auth|authorization|cookie)(?:_\w+)?))";
/// Its last group is the one without quotes.
const std::string kValue =
    R"re(\[?(?:\\"(.*?)\\"|"""((?s:.)*?)"""|"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|((?:[^\s"'\\]|\\[^nrt"])+)))re";
const std::string kQuote = R"(\\?["']?)";
const std::string kAssigned = kQuote + R"([ \t]*(?::=|=>|[=:])[ \t]*)";
/// Between two words of a command: in a shell, in a list of JSON or Python, or in one of YAML.
const std::string kGap = "(?:" + kQuote + R"((?:,\s*|[ \t]*\r?\n[ \t]*- +)|[ \t]+(?:\\\r?\n\s*)?))";

/// The value of a short option, which says nothing of itself without its program.
std::string option_of(const std::string& programs, const std::string& option) {
  return R"(\b(?:)" + programs + R"()\b(?:[^\n|;]|[\\,]\r?\n)*?[\s"'])" + option + "(?:" + kGap +
         "|=)?" + kValue;
}

std::vector<std::string> secrets_by_shape() {
  return {
      R"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?s:.)*?)(?:-----END|\z))",
      R"(://[^\s/:@]*:([^\s/]+)@|://([^\s/:@]{16,})@)",
      // Whoever has such an address may post to it.
      // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): a long pattern takes two lines
      R"((?:hooks\.slack\.com/\w+|ntfy\.sh|hc-ping\.com|api\.day\.app|/api/webhooks|/with/key|)"
      R"(://[\w.:-]+(?:/api)?/(?:hooks?|webhooks?|webhookb2|push))/([\w/@-]+)|/bot(\d+(?::|%3[Aa])[\w-]+))",
      R"([?&](?i:[\w-]*(?:token|key|secret|sig|signature|password|passwd|pass|pwd|psk|auth|credential))=([^\s&"'\\#]+))",
      R"(\b(?:Bearer|Basic) ([\w.~+/=-]*[\dA-Z=][\w.~+/=-]{7,}))",
      R"(\b((?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|sk_live_|nvapi-|xox[a-z]-|tskey-|wandb_v1_|pypi-Ag|dckr_pat_|AIza)[\w-]{16,}|)"
      R"(A[KS]IA[A-Z\d]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\d{8,10}:AA[\w-]{30,}))",
      R"(\s(?:-u|-U|--user)[ =]?["']?[A-Za-z][^\s:%]*[:%]([^\s"']+))",
      // To the end of its line, as in NetworkManager's and hostapd's files.
      R"((?m)^[ \t]*(?:psk|password|(?:wpa_)?passphrase)[ \t]*=[ \t]*([^\s"'][^\r\n=#]*[^\s=#])\r?$)",
      // The owner's own commands, in a copy of a matrix file or a journal.
      R"((?m)^[ \t#]*(?:\w+\.)?(?:notify|power_cycle(?:\.[^\s=]+)?)[ \t]*=[ \t]*([^\r\n]+))",
      R"re("power_cycle": ?\{((?:\s*"(?:[^"\\]|\\.)*"[:,]?)+))re",
      R"((?i)<[\w:-]*(?:password|passphrase|secret|token|api_?key|keyMaterial)>([^<\n]+)</)"};
}

/// Each has groups for the value alone, as kValue has.
std::vector<std::string> secrets_in_commands() {
  return {
      option_of("ipmitool|zip|unzip|mosquitto_[ps]ub", "-P"), option_of("ipmitool", "-[ky]"),
      option_of(R"(sshpass|ipmi-\w+|ipmipower|ipmiconsole|racadm|redfishtool|ilorest|fence_\w+|)"
                R"(mysql\w*|mariadb|mongo\w*|7za?|upscmd|\w+ login)",
                "-p"),
      option_of("redis-cli", "-a"), option_of("snmp(?:set|get|walk|bulkwalk)", "-[cA]"),
      option_of("snmp(?:set|get|walk|bulkwalk)", "-X"),
      option_of("nmcli|iwconfig|machine [^ ]+ login",
                R"((?:[\w.-]+\.)?(?:password|psk|wep-key\d|key))" + kGap),
      R"re((?m)^[ \t]*(?:password|wpa-psk) +(?:"([^"\n]+)"|(\S+))\r?$)re",
      R"((?:\b(?:wandb|vault|swanlab) login(?: +--(?:relogin|cloud|verify|host[ =]\S+))*|authtoken|)"
      R"(\bwpa_passphrase +(?:"[^"\n]*"|'[^'\n]*'|\S+)|--notify)(?: +|=))" +
          kValue,
      R"("notify": ?)" + kValue,
      // In prose, where only quotes or a digit tell it from the next word.
      R"re((?i:\bpass(?:word|phrase)(?: is|: is)?) +(?:"([^"\n]+)"|'([^'\n]+)'|(\w[^\s"'\\]{2,}\d[^\s"'\\]*|\w{0,2}\d[^\s"'\\]{3,})))re",
      R"re(\b(?:pass|pw|[Pp]wd)=(?:"([^"\n]+)"|'([^'\n]+)'|(\d*[^\s\d"'\\;,&/][^\s"'\\;&]*)))re",
      R"re((?:echo|printf)(?: -n)? +(?:"([^"\n|]+)"|'([^'\n|]+)'|([^\s"'|]+)) *\| *(?:sudo -S|(?:sudo )?chpasswd|\w+ login\b))re"};
}

/// Each has a group for the name, and ends in kValue.
std::vector<std::string> secrets_by_name() {
  const std::string name = '(' + kSecretName + ')';
  return {name + kAssigned + R"((?:(?:Bearer|Basic|[Tt]oken) |[|>][+-]?\r?\n[ \t]+)?)" + kValue,
          "(--" + kSecretName + ')' + kGap + kValue,
          R"(\b(?:ENV|setenv|set|set -g?x) +)" + name + " +" + kValue,
          '\'' + name + "' value " + kValue,
          R"(\b(?i:name|key))" + kAssigned + kQuote + name + kQuote + R"(,?\s*)" + kQuote +
              "(?i:value)" + kAssigned + kValue};
}

std::deque<RE2> compiled(const std::vector<std::string>& sources) {
  std::deque<RE2> patterns;
  for (const std::string& source : sources) patterns.emplace_back(source, RE2::Latin1);
  return patterns;
}

bool is_placeholder(std::string_view value) {
  static const RE2 kNoSecret(
      R"((?i:|[ymn01]|yes|no|on|off|true|false|none|null|[*=]+|--.*|\$\{?\w+\}?|<[\w|/ -]+>))",
      RE2::Latin1);
  return fits(value, kNoSecret);
}

/// As in "token: expired" or "wandb login failed". In quotes or after "=", any word is a value.
bool is_prose(const Edits& text, std::string_view value) {
  return is_word_of_a_message(value) && text.before(value) == " " && text.before(value, 2) != "= ";
}

/// What one of the groups from `first` on has, less the punctuation after a value without quotes.
std::string_view value_in(const Edits::Groups& found, std::size_t first) {
  for (std::size_t i = first; i + 1 < found.size(); ++i) {
    if (!found[i].empty()) return found[i];
  }
  return found.back().substr(0, found.back().find_last_not_of(",;)}]") + 1);
}

}  // namespace

void find_secrets(const Edits& text, const TakeSecret& take) {
  static const std::deque<RE2> kByName = compiled(secrets_by_name());
  static const std::deque<RE2> kByShape = compiled(secrets_by_shape());
  static const std::deque<RE2> kInCommands = compiled(secrets_in_commands());
  const auto take_if_real = [&](std::string_view value) {
    if (!is_placeholder(value) && !is_prose(text, value)) take(value);
  };
  for (const RE2& pattern : kByName) {
    text.for_each_match(pattern, [&](const Edits::Groups& found) {
      // A query's value ends at "&", and has a rule of its own.
      if (text.before(found[0]) == "?" || text.before(found[0]) == "&") return;
      if (text.after(found[1], 2) == "::") return;  // a scope of C++
      if (is_secret_setting(found[1], value_in(found, 2))) take_if_real(value_in(found, 2));
    });
  }
  for (const RE2& pattern : kByShape) {
    text.for_each_match(pattern, [&](const Edits::Groups& found) {
      for (std::size_t i = 1; i < found.size(); ++i) take_if_real(found[i]);
    });
  }
  for (const RE2& pattern : kInCommands) {
    text.for_each_match(pattern,
                        [&](const Edits::Groups& found) { take_if_real(value_in(found, 1)); });
  }
}

bool is_secret_setting(std::string_view name, std::string_view value) {
  static const RE2 kSecret(kSecretName, RE2::Latin1);
  static const RE2 kAboutOne(
      R"((?i).*_(id|ids|path|file|dir|len|size|count|sock|limit)|)"
      R"((.*[_.-])?(eos|bos|eot|pad|unk|sep|cls|mask|stop|image|video)[_-]token(_\w+)?)",
      RE2::Latin1);
  static const RE2 kKernelOption(R"(CONFIG_\w+)");
  static const RE2 kNeverTheKernels(R"(.*(PASSWORD|TOKEN|SECRET|API_KEY))");
  static const RE2 kPassword("(?i).*(pass|pwd).*", RE2::Latin1);
  static const RE2 kCount(R"(\d{1,5})");
  return fits(name, kSecret) && !fits(name, kAboutOne) && !is_placeholder(value) &&
         (!fits(name, kKernelOption) || fits(name, kNeverTheKernels)) &&
         (!fits(value, kCount) || fits(name, kPassword));
}

bool is_secret_variable(std::string_view name, std::string_view value) {
  static const RE2 kSetting(
      R"((NCCL|CUDA|CUBLAS|CUDNN|NVIDIA|UCX|OMPI|OMP|(PY)?TORCH|VLLM|GLOO|RAY|MLX5|IBV|RDMAV|FI|LD|LC|KREPRO)_\w+|)"
      R"((\w+_)?(PATH|HOME|DIR|FILE|MODEL|BACKEND|DEVICES?|IFNAME|LEVEL|VERSION|LANG|TZ))",
      RE2::Latin1);
  // Sizes, versions, paths, options and devices. Any secret inside is still found by its pattern.
  static const RE2 kPlain(
      R"(\d{1,5}([KMG]i?B?)?|\d+(\.\d+)+(-[\w.-]+)?|(~|\.)?/[\w./-]*|--[a-z].*|(roce|mlx|en[pP]|eth|ib|rxe)[a-zP]?\d[\w:,]*)",
      RE2::Latin1);
  return is_secret_setting(name, value) || !(fits(name, kSetting) || fits(value, kPlain) ||
                                             is_placeholder(value) || is_word_of_a_message(value));
}

bool is_word_of_a_message(std::string_view value) {
  static const RE2 kWord(
      R"((?i)(a|an|the|is|was|has|not|for|to|of|in|or|and|must|can|cannot|could|does|please|no|)"
      R"(invalid|valid|expired|revoked|missing|required|incorrect|wrong|bad|empty|unset|set|found|ok|)"
      R"(unknown|unavailable|unreachable|unauthorized|unexpected|unable|undefined|unsupported|forbidden|)"
      R"(denied|refused|rejected|accepted|failed|failure|error|warning|success|succeeded|timeout|timed|)"
      R"(enabled|disabled|changed|updated|using|permission|connection|authentication|temporary|)"
      R"(version|release|driver|name|space|memory|mode|device|controller|bridge|address|remote|peer)[.,:!]?)",
      RE2::Latin1);
  return fits(value, kWord);
}

}  // namespace krepro
