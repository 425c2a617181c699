#pragma once

#include <initializer_list>

#include "util/random.h"

namespace scribed {

/// The draws that a simulation needs, from one seed.
class Dice : public Random {
 public:
  using Random::Random;

  bool one_in(std::uint64_t count) { return below(count) == 0; }
  int between(int minimum, int maximum) { return minimum + static_cast<int>(below(maximum - minimum + 1)); }

  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

  /// Up to `max_delay`, with each of the ten halvings below it equally likely.
  Duration spread(Duration max_delay) { return below(max_delay / (1 << below(10))); }
};

}  // namespace scribed
