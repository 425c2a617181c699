#pragma once

#include <string>
#include <vector>

#include "api/metadata.h"
#include "protocols/forward/msgpack.h"

namespace scribed::forward {

/// Converts records from MessagePack to JSON. Its methods consume one record, which must be a map, and throw
/// Error.
class RecordConverter {
 public:
  /// The result is in `arena`.
  std::string_view convert_to_json(MsgpackReader& reader, Arena& arena);

  /// Replaces `fields` with the record's. A value is the content of a string, or else JSON text in `arena`.
  /// It keeps no more fields than it takes to exceed `max_attribute_count` beside a message.
  void read_fields(MsgpackReader& reader, Arena& arena, std::vector<Attribute>& fields);

 private:
  std::string_view read_text(MsgpackReader& reader, Arena& arena);
  void append_value(const Token& token, MsgpackReader& reader, std::size_t depth);
  void append_container(const Token& token, MsgpackReader& reader, std::size_t depth);
  void append_key(MsgpackReader& reader);
  void append_extension(const Token& token);

  std::string json_;
};

}  // namespace scribed::forward
