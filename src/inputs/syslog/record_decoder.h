#pragma once

#include "inputs/syslog/syslog_codec.h"
#include "protocols/syslog/syslog_parser.h"

namespace scribed::syslog {

/// Makes the entries of one batch of records.
class RecordDecoder {
 public:
  RecordDecoder(const Settings& settings, EntryBuffer& buffer, Timestamp receive_time)
      : settings_(settings), builder_(settings.entries, buffer, receive_time) {}

  /// `sender_host` applies if the header names no host. A record that does not parse is kept whole, and
  /// counted.
  void add_record(std::string_view bytes, std::string_view sender_host);

 private:
  const Settings& settings_;
  EntryBuilder builder_;
  Record record_;
};

}  // namespace scribed::syslog
