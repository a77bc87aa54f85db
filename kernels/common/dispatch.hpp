// From a DType at run time to an element type at compile time, for CPU kernels.
#pragma once

#include "core/dtype.hpp"
#include "kernels/common/element.cuh"

namespace ft {

// Returns `visit(T{})` for the element type T of `dtype`, which is a float type.
template <class Visitor>
auto with_element(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::float16:
      return visit(Half{});
    case DType::bfloat16:
      return visit(BFloat16{});
    case DType::float32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

// The same, for uint8 too.
template <class Visitor>
auto with_any_element(DType dtype, Visitor visit) {
  return dtype == DType::uint8 ? visit(static_cast<unsigned char>(0)) : with_element(dtype, visit);
}

}  // namespace ft
