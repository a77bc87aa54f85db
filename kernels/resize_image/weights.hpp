// One axis of resize_image as integer weights, by the rule of docs/reference/operators.md.
#pragma once

#include <vector>

#include "operators/resize_image.hpp"

namespace ft {

// Output o is the sum over k below `taps` of values[o * taps + k] times input first[o] + k. The firsts do not
// fall, and no such input is past the end.
struct ImageWeights {
  // An axis whose length is unchanged is copied.
  ImageWeights(const Problem& problem, int axis);

  // No fewer than `taps`, at no cost.
  static std::int64_t most_taps(const Problem& problem, int axis);

  std::int64_t taps = 1;
  std::vector<int> first;
  std::vector<int> values;
};

}  // namespace ft
