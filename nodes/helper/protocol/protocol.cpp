#include "nodes/helper/protocol/protocol.hpp"

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "collectors/boot/cmdline.hpp"

namespace krepro {
namespace {

std::string stamped(Json message) {
  message["krepro"] = KREPRO_VERSION;
  return dump_json(message) + '\n';
}

Json checked(std::string_view line) {
  Json message = parse_json(line);
  if (message.at("krepro") == KREPRO_VERSION) return message;
  throw Error("its helper is of another version of krepro", "Run krepro setup again");
}

}  // namespace

std::string combination_name(const std::string& release, const std::string& cmdline,
                             const std::string& driver, const std::string& home_driver) {
  std::string name = release;
  const char* joint = " with ";
  for (const KernelArgument& argument : parse_cmdline(cmdline))
    name += std::exchange(joint, " ") + argument.text;
  if (!driver.empty() && driver != home_driver) name += ", driver " + driver;
  return printable(name);
}

std::string describe_failed_after(const Finished& after) {
  return "the 'after' command gave " + after.describe() +
         ". Your workload may be down; start it by hand";
}

std::string to_line(const HelperRequest& request) { return stamped(request); }
std::string to_line(const HelperReply& reply) { return stamped(reply); }
HelperRequest parse_helper_request(std::string_view line) {
  return checked(line).get<HelperRequest>();
}
HelperReply parse_helper_reply(std::string_view line) { return checked(line).get<HelperReply>(); }

}  // namespace krepro
