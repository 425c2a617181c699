#include "api/metadata_factory.h"

#include <boost/container/small_vector.hpp>

namespace scribed {

Metadata MetadataFactory::create(Arena& arena, MetadataFields fields) const {
  if (fields.host.empty()) fields.host = host_name_;
  if (attributes_.empty()) return Metadata::create(arena, fields);
  boost::container::small_vector<Attribute, 16> merged;
  for (const auto& [name, value] : attributes_) merged.push_back({name, value});
  for (const Attribute& attribute : fields.attributes) merged.push_back(attribute);
  fields.attributes = {merged.data(), merged.size()};
  return Metadata::create(arena, fields);
}

void MetadataFactory::stamp(std::span<Entry> entries, Timestamp time, Arena& arena,
                            const MetadataFields& fields) const {
  const Metadata metadata = create(arena, fields);
  for (Entry& entry : entries) {
    entry.time = time;
    entry.metadata = metadata;
  }
}

}  // namespace scribed
