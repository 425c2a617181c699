#include "api/metadata.h"

#include <algorithm>
#include <bitset>
#include <cstddef>

namespace scribed {
namespace {

std::size_t get_string_size(std::string_view text) {
  return (std::bit_width(text.size() | 1U) + 6) / 7 + text.size();
}

void check_attribute_count(std::size_t count) {
  if (count > max_attribute_count)
    throw Error("a message has {} attributes; the limit is {}", count, max_attribute_count);
}

void check_attribute_size(std::size_t size) {
  if (size > max_attribute_size)
    throw Error("the attributes of a message have {} bytes; the limit is {}", size, max_attribute_size);
}

/// Sets the bit of each attribute whose name an earlier one has.
std::bitset<max_attribute_count> find_duplicates(std::span<const Attribute> attributes) {
  std::bitset<max_attribute_count> is_duplicate;
  if (attributes.size() <= 16) {
    for (std::size_t index = 1; index < attributes.size(); ++index)
      is_duplicate[index] =
          std::ranges::contains(attributes.first(index), attributes[index].name, &Attribute::name);
    return is_duplicate;
  }
  std::vector<std::pair<std::string_view, std::size_t>> names;
  names.reserve(attributes.size());
  for (const Attribute& attribute : attributes) names.emplace_back(attribute.name, names.size());
  std::ranges::sort(names);
  for (std::size_t index = 1; index < names.size(); ++index)
    is_duplicate[names[index].second] = names[index].first == names[index - 1].first;
  return is_duplicate;
}

}  // namespace

Metadata Metadata::create(Arena& arena, const MetadataFields& fields) {
  const std::span<const Attribute> attributes = fields.attributes;
  check_attribute_count(attributes.size());
  const std::bitset<max_attribute_count> is_duplicate = find_duplicates(attributes);
  std::size_t attribute_size = 0;
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    const auto& [name, value] = attributes[index];
    if (!is_duplicate[index]) attribute_size += get_string_size(name) + get_string_size(value);
  }
  check_attribute_size(attribute_size);

  const std::string_view host = fields.host.substr(0, max_host_size);
  const std::string_view source = fields.source.substr(0, max_source_size);
  const Header header{static_cast<std::uint32_t>(attribute_size), static_cast<std::uint16_t>(source.size()),
                      static_cast<std::uint8_t>(host.size()), fields.hop_count,
                      fields.is_record ? record_flag : std::uint8_t{0}};
  char* const start = arena.allocate(sizeof header + host.size() + source.size() + attribute_size);
  char* out = put_bytes(put_bytes(put_word(start, header), host), source);
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    if (!is_duplicate[index])
      out = put_string(put_string(out, attributes[index].name), attributes[index].value);
  }
  return Metadata(start);
}

void Metadata::validate() const {
  if (get_source().size() > max_source_size)
    throw Error("a source has {} bytes; the limit is {}", get_source().size(), max_source_size);
  check_attribute_size(get_attribute_size());
  std::size_t count = 0;
  visit_attributes([&](const Attribute&) { ++count; });
  check_attribute_count(count);
}

void Metadata::increment_hop_count(char* encoded) {
  const Metadata metadata(encoded);
  if (!metadata.is_empty() && metadata.get_hop_count() < max_hop_count)
    ++encoded[offsetof(Header, hop_count)];
}

std::optional<std::string_view> Metadata::find_attribute(std::string_view name) const {
  std::optional<std::string_view> value;
  visit_attributes([&](const Attribute& attribute) {
    if (!value && attribute.name == name) value = attribute.value;
  });
  return value;
}

}  // namespace scribed
