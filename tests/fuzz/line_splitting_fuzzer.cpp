// A tailed file gives the same messages wherever the read boundaries fall, and little of it is held back.
// The input is two bytes that choose the rules, one that seeds the boundaries, and then the file.

#include <cstdlib>

#include "unit/inputs/tail/piecewise.h"
#include "util/bytes.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace scribed;
  if (size < 3) return 0;
  ByteReader input({reinterpret_cast<const char*>(data), size});
  const tail::LineRules rules = tail::rules_numbered(input.word<std::uint16_t>());
  const auto seed = input.word<std::uint8_t>();
  const std::string_view file = input.rest();

  std::vector<std::size_t> steps;
  for (std::size_t sum = 0; sum < file.size(); sum += steps.back())
    steps.push_back(1 + mix(seed, sum) % (seed + 1U));

  tail::LineSplitter splitter(rules);
  const tail::Reading in_pieces = tail::read_piecewise(splitter, file, steps);
  if (!in_pieces.same_as(tail::read_piecewise(splitter, file))) std::abort();
  if (in_pieces.max_held > 2 * rules.max_bytes + 16) std::abort();
  return 0;
}
