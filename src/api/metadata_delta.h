#pragma once

#include "api/metadata.h"

namespace scribed {

/// The time and metadata of the last message of a sequence. The journal, spools and the wire store only what
/// changes from one message to the next: two flag bits, and then the new metadata and the time difference.
struct MetadataDelta {
  static constexpr unsigned flag_bit_count = 2;

  Timestamp time = 0;
  Metadata metadata{};

  /// Which of the two differ in `item`, an Entry or a Message.
  template <class Item>
  unsigned get_flags(const Item& item) const {
    return (item.time != time ? time_flag : 0U) | (item.metadata != metadata ? metadata_flag : 0U);
  }

  /// Writes what `flags` announces, metadata first, and returns the end. It needs up to max_varint_size bytes
  /// for the time.
  template <class Item>
  char* write(char* out, const Item& item, unsigned flags) {
    if ((flags & metadata_flag) != 0) out = put_bytes(out, item.metadata.get_bytes());
    metadata = item.metadata;
    if ((flags & time_flag) == 0) return out;
    const std::uint64_t difference = static_cast<std::uint64_t>(item.time) - static_cast<std::uint64_t>(time);
    time = item.time;
    return put_varint(out, difference << 1U ^ -(difference >> 63U));  // zigzag
  }

  /// Ignores the higher bits of `flags`.
  void read(ByteReader& in, std::uint64_t flags) {
    if ((flags & metadata_flag) != 0) metadata = Metadata::read(in);
    if ((flags & time_flag) == 0) return;
    const std::uint64_t zigzag = in.varint();
    time = static_cast<Timestamp>(static_cast<std::uint64_t>(time) + (zigzag >> 1U ^ -(zigzag & 1U)));
  }

  static constexpr unsigned time_flag = 1;
  static constexpr unsigned metadata_flag = 2;
};

}  // namespace scribed
