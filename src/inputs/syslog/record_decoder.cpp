#include "inputs/syslog/record_decoder.h"

namespace scribed::syslog {

void RecordDecoder::add_record(std::string_view bytes, std::string_view sender_host) {
  constexpr std::string_view default_category = "syslog";
  if (parse_record(bytes, builder_.get_arena(), record_) &&
      builder_.try_set_origin(default_category, record_.host.empty() ? sender_host : record_.host,
                              record_.attributes))
    return builder_.add_entry(settings_.strips_header ? record_.text : bytes, record_.time);
  builder_.set_origin(default_category, sender_host, {});
  builder_.add_entry(bytes);
  settings_.env.counters.of(builder_.get_category())->add(Counter::received_malformed);
}

}  // namespace scribed::syslog
