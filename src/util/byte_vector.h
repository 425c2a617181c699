#pragma once

// Sixteen bytes at a time. The compiler maps the operators to SSE2 or NEON.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace scribed {

using ByteVector [[gnu::vector_size(16)]] = unsigned char;
inline constexpr std::size_t byte_vector_size = sizeof(ByteVector);

inline ByteVector load_byte_vector(const char* data) {
  ByteVector bytes;
  std::memcpy(&bytes, data, sizeof bytes);
  return bytes;
}

/// For `mask`, the result of a comparison: the index of the first true byte, or `byte_vector_size`.
std::size_t find_first_set_byte(auto mask) {
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(mask);
  if ((low | high) == 0) [[likely]]
    return byte_vector_size;
  return low != 0 ? std::countr_zero(low) / 8 : 8 + std::countr_zero(high) / 8;
}

}  // namespace scribed
