// Each operator's own fields in a file. A new operator adds a source file and a line to kOperatorFormats.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/problem.hpp"
#include "formats/fields.hpp"

namespace ft {

struct OperatorFormat {
  const char* spellings;  // of "op", as Fields::choice takes them
  const char* keys;       // separated by spaces
  Operator (*read)(const Fields&);
};

DType read_dtype(const Fields& fields, const std::string& key);

Operator read_upfirdn2d(const Fields& fields);
void write_fields(const Upfirdn2d& op, OrderedJson& object);

Operator read_interpolate(const Fields& fields);
Operator read_interpolate_backward(const Fields& fields);
void write_fields(const Interpolate& op, OrderedJson& object);

inline constexpr const char* kInterpolateKeys = "mode size scale_factor align_corners antialias";

inline constexpr std::array kOperatorFormats{
    OperatorFormat{"upfirdn2d", "filter_shape filter_dtype up down padding flip_filter gain", read_upfirdn2d},
    OperatorFormat{"interpolate", kInterpolateKeys, read_interpolate},
    OperatorFormat{"interpolate_backward", kInterpolateKeys, read_interpolate_backward},
};

}  // namespace ft
