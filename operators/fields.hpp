// Fields that several operators have, and their checks. Each still needs its place in the operator's struct.
#pragma once

#include "core/operator.hpp"

namespace ft {

// [h, w], or [n] for a separable filter.
Field filter_shape_field(const char* name, std::int64_t most_taps);

// One integer, or left, right, top and bottom.
Field padding_field();
void check_padding(const Shape& sides);

// Refuses a number that is not `allowed`, or that float32 cannot hold.
void check_number(const char* field, double value, bool allowed, const std::string& expected,
                  const char* remedy);

}  // namespace ft
