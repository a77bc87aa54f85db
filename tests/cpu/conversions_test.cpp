// The vector conversions against the scalar ones, which tests/kernels/element_test.cpp holds to their
// definition.

#include <cmath>

#include "kernels/common/element.cuh"
#include "kernels/cpu/loops.hpp"
#include "tests/cpu/each_set.hpp"

namespace ft {
namespace {

class Conversions : public OnEachSet {
 protected:
  template <class T>
  void expect_exact(DType dtype) {
    const cpu::Loops& loops = cpu::loops_for(dtype, device.info().identity);
    std::vector<T> every;
    for (int bits = 0; bits < 65536; ++bits) every.push_back({static_cast<unsigned short>(bits)});
    std::vector<float> wide(every.size());
    loops.widen_lines({every.data(), 0}, {wide.data(), 0}, 1, std::ssize(every));
    for (const T value : every) {
      if (std::isnan(widen(value))) {
        ASSERT_TRUE(std::isnan(wide[value.bits])) << value.bits;
      } else {
        ASSERT_EQ(reinterpreted<unsigned>(wide[value.bits]), reinterpreted<unsigned>(widen(value)))
            << value.bits;
      }
    }

    // Every value, the tie above it, and the floats next to each; and both ends of every binade.
    std::vector<float> sums;
    const auto add_around = [&](unsigned bits) {
      for (const unsigned near : {bits - 1, bits, bits + 1}) sums.push_back(reinterpreted<float>(near));
    };
    for (std::size_t i = 1; i < wide.size(); ++i) {
      add_around(reinterpreted<unsigned>(wide[i]));
      const double step =
          std::isinf(wide[i]) ? double{wide[i - 1]} - wide[i - 2] : double{wide[i]} - wide[i - 1];
      add_around(reinterpreted<unsigned>(static_cast<float>(wide[i - 1] + step / 2)));
    }
    for (unsigned binade = 0; binade < 512; ++binade) add_around(binade << 23);
    std::vector<T> rounded(sums.size());
    loops.narrow_lines({sums.data(), 0}, {rounded.data(), 0}, 1, std::ssize(sums));
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (std::isnan(sums[i])) {
        ASSERT_TRUE(std::isnan(widen(rounded[i]))) << reinterpreted<unsigned>(sums[i]);
      } else {
        ASSERT_EQ(rounded[i].bits, narrow<T>(sums[i]).bits) << sums[i];
      }
    }
  }
};

FT_ON_EACH_SET(Conversions);

TEST_P(Conversions, EveryFloat16IsExactAndEveryTieGoesToEven) { expect_exact<Half>(DType::float16); }

TEST_P(Conversions, EveryBFloat16IsExactAndEveryTieGoesToEven) { expect_exact<BFloat16>(DType::bfloat16); }

}  // namespace
}  // namespace ft
