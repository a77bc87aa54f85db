#include "kernels/common/element.cuh"

#include <gtest/gtest.h>

#include <cmath>

#include "kernels/common/portable.cuh"
#include "tests/support/problems.hpp"

namespace ft {
namespace {

// Every finite value from its definition; and both sides of every tie between two neighbours.
template <class T>
void expect_exact_conversions(int fraction_bits, int bias) {
  const int infinity = 0x7FFF >> fraction_bits << fraction_bits;
  const auto value_of = [&](int bits) {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    return std::ldexp(exponent == 0 ? fraction : fraction + (1 << fraction_bits),
                      std::max(exponent, 1) - bias - fraction_bits);
  };
  for (int bits = 0; bits < infinity; ++bits) {
    const auto value = static_cast<float>(value_of(bits));
    const auto tie = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
    ASSERT_EQ(widen(T{static_cast<unsigned short>(bits)}), value);
    ASSERT_EQ(widen(T{static_cast<unsigned short>(bits | 0x8000)}), -value);
    ASSERT_EQ(narrow<T>(-value).bits, bits | 0x8000);
    ASSERT_EQ(narrow<T>(std::nextafter(tie, 0.F)).bits, bits);
    ASSERT_EQ(narrow<T>(tie).bits, bits + bits % 2);
    ASSERT_EQ(narrow<T>(std::nextafter(tie, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(widen(narrow<T>(-INFINITY)), -INFINITY);
  EXPECT_TRUE(std::isnan(widen(narrow<T>(reinterpreted<float>(0x7F800001U)))));
  for (int bits = infinity + 1; bits < 0x8000; ++bits)
    ASSERT_TRUE(std::isnan(widen(T{static_cast<unsigned short>(bits)})));
}

TEST(Element, Float16RoundsToNearestEven) { expect_exact_conversions<Half>(10, 15); }

TEST(Element, BFloat16RoundsToNearestEven) { expect_exact_conversions<BFloat16>(7, 127); }

TEST(Divisor, DividesAny31BitNumbers) {
  Dice dice{2};
  for (int i = 0; i < 100'000; ++i) {
    const auto divisor = static_cast<int>(dice.between(1, INT32_MAX >> dice.between(0, 30)));
    const auto dividend = static_cast<int>(dice.one_in(4) ? INT32_MAX : dice.between(0, INT32_MAX));
    int quotient = dividend;
    ASSERT_EQ(Divisor::of(divisor).divmod(quotient), dividend % divisor);
    ASSERT_EQ(quotient, dividend / divisor);
  }
}

}  // namespace
}  // namespace ft
