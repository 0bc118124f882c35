#include "nodes/agent/protocol.hpp"

#include "base/json.hpp"

namespace krepro {

std::string to_line(const Request& request) { return dump_json(request) + '\n'; }

std::string to_line(const Reply& reply) { return dump_json(reply) + '\n'; }

Request parse_request(std::string_view line) { return parse_json(line).get<Request>(); }

Reply parse_reply(std::string_view line) { return parse_json(line).get<Reply>(); }

ReproducerEvent parse_reproducer_event(std::string_view line) {
  return parse_json(line).get<ReproducerEvent>();
}

}  // namespace krepro
