// Highway includes this file again for each instruction set.

#include "kernels/filtered_snake/cpu/loops.hpp"

#include <numbers>

#include "kernels/cpu/targets.hpp"

#define HWY_TARGET_INCLUDE "kernels/filtered_snake/cpu/loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ft::cpu::HWY_NAMESPACE {
namespace {

// The Taylor series of sin(pi * t), with terms enough for |t| up to one half.
template <class Sum>
constexpr auto kSineSeries = [] {
  std::array<Sum, sizeof(Sum) == 4 ? 6 : 11> coefficients{};
  double term = std::numbers::pi;
  for (int n = 1; Sum & coefficient : coefficients) {
    coefficient = static_cast<Sum>(term);
    term *= -std::numbers::pi * std::numbers::pi / ((n + 1) * (n + 2));
    n += 2;
  }
  return coefficients;
}();

template <class Sum>
HWY_INLINE Vector<Sum> sine_of_pi_times(Vector<Sum> t) {
  const Tag<Sum> d;
  const Vector<Sum> square = hn::Mul(t, t);
  Vector<Sum> sum = hn::Set(d, kSineSeries<Sum>.back());
  for (std::size_t n = kSineSeries<Sum>.size() - 1; n-- > 0;)
    sum = hn::MulAdd(sum, square, hn::Set(d, kSineSeries<Sum>[n]));
  return hn::Mul(sum, t);
}

// a * u over pi, less the nearest integer. That may turn the sign of both the sine and the cosine, and Snake
// needs only their products.
template <class Sum>
HWY_INLINE Vector<Sum> reduced_angle(const Snake<Sum>& snake, Vector<Sum> u) {
  const Vector<Sum> half_turns = hn::Mul(u, hn::Set(Tag<Sum>{}, snake.a * std::numbers::inv_pi_v<Sum>));
  return hn::Sub(half_turns, hn::Round(half_turns));
}

template <class Sum>
void activate(const Snake<Sum>& given, Sum* u, i64 length) {
  const Tag<Sum> d;
  const Snake<Sum> snake = given;  // a copy, since a vector store may alias anything
  for (i64 i = 0; i < length; i += kLanes<Sum>) {
    const Vector<Sum> value = hn::LoadU(d, u + i);
    const Vector<Sum> sine = sine_of_pi_times<Sum>(reduced_angle(snake, value));
    hn::StoreU(hn::MulAdd(hn::Mul(sine, sine), hn::Set(d, snake.inverse), value), d, u + i);
  }
}

template <class Sum>
void differentiate(const Snake<Sum>& given, const Sum* u, Sum* w, i64 length, i64 begin, i64 end,
                   double* totals) {
  const Tag<Sum> d;
  const Snake<Sum> snake = given;
  Vector<Sum> for_alpha = hn::Zero(d);
  Vector<Sum> for_beta = hn::Zero(d);
  for (i64 i = 0; i < length; i += kLanes<Sum>) {
    const Vector<Sum> value = hn::LoadU(d, u + i);
    const Vector<Sum> gradient = hn::LoadU(d, w + i);
    const Vector<Sum> angle = reduced_angle(snake, value);
    const Vector<Sum> sine = sine_of_pi_times<Sum>(angle);
    const Vector<Sum> weighted = hn::Mul(gradient, sine);
    const Vector<Sum> product =
        hn::Mul(weighted, sine_of_pi_times<Sum>(hn::Sub(hn::Set(d, 0.5), hn::Abs(angle))));
    hn::StoreU(hn::MulAdd(product, hn::Set(d, 2 * snake.a * snake.inverse), gradient), d, w + i);
    const auto first_n = [&](i64 count) { return std::clamp<i64>(count - i, 0, kLanes<Sum>); };
    const auto own = hn::AndNot(hn::FirstN(d, first_n(begin)), hn::FirstN(d, first_n(end)));
    for_alpha = hn::Add(for_alpha, hn::IfThenElseZero(own, hn::Mul(product, value)));
    for_beta = hn::Add(for_beta, hn::IfThenElseZero(own, hn::Mul(weighted, sine)));
  }
  totals[0] += hn::GetLane(hn::SumOfLanes(d, for_alpha));
  totals[1] += hn::GetLane(hn::SumOfLanes(d, for_beta));
}

}  // namespace

constexpr AllSnakeLoops kSnakeLoops{{activate<float>, differentiate<float>},
                                    {activate<double>, differentiate<double>}};

}  // namespace ft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ft::cpu {

const AllSnakeLoops& snake_loops_for(const DeviceIdentity& device) {
  return FT_BUILT_FOR(device, kSnakeLoops);
}

}  // namespace ft::cpu
#endif
