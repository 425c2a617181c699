#pragma once

#include <string_view>

namespace scribed {

inline constexpr std::size_t cache_line = 64;

/// Starts to fetch these bytes into the processor's cache.
inline void prefetch(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += cache_line) __builtin_prefetch(bytes.data() + at);
}

/// For a reader that goes from one length prefix to the next, and would wait for memory at each: fetches what
/// lies a little way into `unread`.
inline void prefetch_ahead(std::string_view unread) {
  constexpr std::size_t lead = 16 * cache_line;
  constexpr std::size_t usual_step = 4 * cache_line;
  if (unread.size() >= lead + usual_step) prefetch({unread.data() + lead, usual_step});
}

}  // namespace scribed
