#pragma once

#include <cstdint>
#include <string_view>

namespace scribed {

/// XXH3. Stored data depends on it, so it never changes.
std::uint64_t hash(std::string_view bytes, std::uint64_t seed = 0);

/// Spreads two numbers into one that looks random. Stored data depends on it too.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t x = seed + (value + 1) * 0x9e3779b97f4a7c15U;
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

}  // namespace scribed
