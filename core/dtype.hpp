// The element types, and what the error bound needs to know about them.
#pragma once

#include <array>
#include <string_view>

namespace ft {

// Kernels receive these numbers; see Element in kernels/common/element.cuh.
enum class DType { float16 = 0, bfloat16 = 1, float32 = 2, float64 = 3, uint8 = 4 };

inline constexpr std::array kFloatTypes{DType::float16, DType::bfloat16, DType::float32, DType::float64};

struct DTypeFacts {
  std::string_view name;
  int bytes;
  double roundoff;       // the largest relative error of rounding to nearest; 0 for integers
  double smallest_step;  // the spacing of the subnormal numbers
  double largest;
};

constexpr DTypeFacts facts(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return {"float16", 2, 0x1p-11, 0x1p-24, 65504};
    case DType::bfloat16:
      return {"bfloat16", 2, 0x1p-8, 0x1p-133, 0x1.FEp127};
    case DType::float32:
      return {"float32", 4, 0x1p-24, 0x1p-149, 0x1.FFFFFEp127};
    case DType::uint8:
      return {"uint8", 1, 0, 0, 255};
    case DType::float64:
      break;
  }
  return {"float64", 8, 0x1p-53, 0x1p-1074, 0x1.FFFFFFFFFFFFFp1023};
}

constexpr int size_of(DType dtype) { return facts(dtype).bytes; }

// The type in which sums are kept.
constexpr DType accumulator(DType dtype) { return dtype == DType::float64 ? dtype : DType::float32; }

}  // namespace ft
