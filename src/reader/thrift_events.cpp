#include "reader/thrift_events.h"

#include <algorithm>

#include "util/bytes.h"

namespace scribed {

std::size_t parse_thrift_events(std::string_view bytes, std::uint64_t offset, std::uint64_t chunk_size,
                                const std::function<void(std::string_view)>& visit) {
  constexpr std::size_t length_size = sizeof(std::uint32_t);
  std::size_t position = 0;
  while (position < bytes.size()) {
    const std::string_view rest = bytes.substr(position);
    const std::uint64_t chunk_rest = chunk_size - (offset + position) % chunk_size;
    if (chunk_rest < length_size) {
      position += std::min<std::uint64_t>(chunk_rest, rest.size());
      continue;
    }
    if (rest.size() < length_size) break;
    const std::size_t size = ByteReader(rest).word<std::uint32_t>();  // 0 in padding
    if (length_size + size > chunk_rest)
      throw Error("the event at offset {} has {} bytes and crosses a chunk boundary", offset + position,
                  size);
    if (length_size + size > rest.size()) break;
    if (size > 0 && visit) visit(rest.substr(length_size, size));
    position += length_size + size;
  }
  return position;
}

}  // namespace scribed
