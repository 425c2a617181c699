#include "engine/delivery/queue_definition.h"

#include <charconv>

namespace scribed {
namespace {

constexpr std::string_view definition_key = "definition";

QueueDefinition decode_definition(std::string_view bytes) {
  ByteReader in(bytes);
  QueueDefinition definition;
  definition.first_number = in.varint();
  definition.name = in.string();
  definition.scope = static_cast<QueueScope>(in.varint());
  definition.fingerprint = in.word<std::uint64_t>();
  if (!in.empty()) definition.store = StoreReference{in.word<std::uint64_t>(), in.varint()};
  return definition;
}

}  // namespace

std::string queue_prefix(QueueId id) { return fmt::format("queue/{}/", id); }

StateChange encode_queue_definition(QueueId id, const QueueDefinition& definition) {
  ByteWriter out;
  out.varint(definition.first_number).string(definition.name).varint(std::to_underlying(definition.scope));
  out.word(definition.fingerprint);
  if (definition.store) out.word(definition.store->group).varint(definition.store->index);
  return {queue_prefix(id).append(definition_key), out.take()};
}

SequenceNumber load_durable_number(const StateTable& state, QueueId id, const QueueDefinition& definition) {
  const auto stored = state.find(queue_prefix(id).append(durable_number_key));
  return stored == state.end() ? definition.first_number : ByteReader(stored->second).varint();
}

std::map<QueueId, QueueDefinition> load_queue_definitions(const StateTable& state) {
  std::map<QueueId, QueueDefinition> definitions;
  for (const auto& [key, value] : entries_under(state, "queue/")) {
    QueueId id = 0;
    const char* end = std::from_chars(key.data(), key.data() + key.size(), id).ptr;
    if (std::string_view(end + 1, key.data() + key.size()) == definition_key)
      definitions[id] = decode_definition(value);
  }
  return definitions;
}

}  // namespace scribed
