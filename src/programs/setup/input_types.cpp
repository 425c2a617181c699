#include "programs/setup/input_types.h"

#include "inputs/forward/forward_input.h"
#include "inputs/http/http_input.h"
#include "inputs/journald/journald_input.h"
#include "inputs/redis/redis_input.h"
#include "inputs/syslog/syslog_input.h"
#include "inputs/tail/tail_input.h"

namespace scribed {

void add_input_types(Registry& registry, Dialer& dialer, ListenerHost& listener_host) {
  registry.inputs.push_back(redis_input_type(dialer));
  registry.inputs.push_back(tail_input_type());
  registry.inputs.push_back(make_syslog_input_type(listener_host));
  registry.inputs.push_back(make_http_input_type(listener_host));
  registry.inputs.push_back(make_forward_input_type(listener_host));
  registry.inputs.push_back(make_journald_input_type());
}

}  // namespace scribed
