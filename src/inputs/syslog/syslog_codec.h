#pragma once

#include "api/codec.h"
#include "api/input.h"
#include "inputs/common/entry_builder.h"
#include "net/datagram_listener.h"

namespace scribed::syslog {

/// What the sockets of one input share.
struct Settings {
  Environment& env;
  EntrySettings entries{};
  bool strips_header = false;
  std::size_t max_message_size = 0;
};

std::unique_ptr<Codec> make_codec(std::shared_ptr<const Settings> settings);

/// What a datagram socket does while a queue is full.
enum class Overflow : std::uint8_t { drop, wait };

DatagramListener::Handler make_datagram_handler(std::shared_ptr<const Settings> settings, Inlet& inlet,
                                                Overflow overflow);

}  // namespace scribed::syslog
