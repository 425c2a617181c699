#pragma once

#include <map>
#include <string>

#include "api/message.h"

namespace scribed {

/// Makes the metadata of one input's messages, with the server's `host_name` and the input's `attribute.NAME`
/// keys. Thread-safe.
class MetadataFactory {
 public:
  MetadataFactory() = default;
  MetadataFactory(std::string host_name, std::map<std::string, std::string> attributes)
      : host_name_(std::move(host_name)), attributes_(std::move(attributes)) {}

  /// An empty host becomes `host_name`, and a configured attribute replaces one of the same name. Throws
  /// Error if the attributes exceed their limits.
  Metadata create(Arena& arena, MetadataFields fields) const;

  /// Gives all `entries` the same time and metadata.
  void stamp(std::span<Entry> entries, Timestamp time, Arena& arena, const MetadataFields& fields) const;

 private:
  std::string host_name_;
  std::map<std::string, std::string> attributes_;
};

}  // namespace scribed
