#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace scribed {

/// Parses TFileTransport content that begins at an event or in padding, at the file offset `offset`. Calls
/// `visit`, if it is set, with each whole event, and returns the number of bytes consumed. Throws Error for
/// an event that crosses a chunk boundary.
std::size_t parse_thrift_events(std::string_view bytes, std::uint64_t offset, std::uint64_t chunk_size,
                                const std::function<void(std::string_view event)>& visit);

}  // namespace scribed
