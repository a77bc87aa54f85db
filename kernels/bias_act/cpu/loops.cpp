// Highway includes this file again for each instruction set.

#include "kernels/bias_act/cpu/loops.hpp"

#include "kernels/cpu/targets.hpp"

#define HWY_TARGET_INCLUDE "kernels/bias_act/cpu/loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ft::cpu::HWY_NAMESPACE {
namespace {

template <class Sum>
void forward(const BiasActRule<Sum>& given, bool relu, Sum* values, const Sum* /*saved*/, const Sum* biases,
             i64 count) {
  const Tag<Sum> d;
  const BiasActRule<Sum> rule = given;  // a copy, since a vector store may alias anything
  const auto clamp = hn::Set(d, rule.clamp);
  for (i64 i = 0; i < count; i += kLanes<Sum>) {
    const auto u = hn::Add(hn::Load(d, values + i), hn::Load(d, biases + i));
    const auto below = relu ? hn::Zero(d) : hn::Mul(u, hn::Set(d, rule.sloped));
    const auto v = hn::IfThenElse(hn::Le(u, hn::Zero(d)), below, hn::Mul(u, hn::Set(d, rule.gain)));
    hn::Store(hn::IfThenElse(hn::Gt(hn::Abs(v), clamp), hn::CopySignToAbs(clamp, v), v), d, values + i);
  }
}

template <class Sum>
void backward(const BiasActRule<Sum>& given, bool relu, Sum* values, const Sum* saved, const Sum* biases,
              i64 count) {
  const Tag<Sum> d;
  const BiasActRule<Sum> rule = given;
  for (i64 i = 0; i < count; i += kLanes<Sum>) {
    const auto u = hn::MulAdd(hn::Load(d, saved + i), hn::Set(d, rule.direction), hn::Load(d, biases + i));
    const auto positive = hn::Gt(u, hn::Zero(d));
    const auto size =
        hn::Mul(u, hn::IfThenElse(positive, hn::Set(d, rule.size_above), hn::Set(d, rule.size_below)));
    auto result = hn::Mul(hn::Load(d, values + i),
                          hn::IfThenElse(positive, hn::Set(d, rule.gain), hn::Set(d, rule.sloped)));
    if (relu) result = hn::IfThenElseZero(positive, result);
    hn::Store(hn::IfThenZeroElse(hn::Ge(size, hn::Set(d, rule.clamp)), result), d, values + i);
  }
}

template <class Sum>
Sum total(const Sum* values, i64 count) {
  constexpr i64 kRun = 64 * kLanes<Sum>;
  const Tag<Sum> d;
  double all = 0;
  for (i64 first = 0; first < count; first += kRun) {
    auto sums = hn::Zero(d);
    for (i64 i = first; i < std::min(first + kRun, count); i += kLanes<Sum>)
      sums = hn::Add(sums, load_some(d, values + i, count - i, 1));
    all += hn::GetLane(hn::SumOfLanes(d, sums));
  }
  return static_cast<Sum>(all);
}

}  // namespace

constexpr AllActivationLoops kActivationLoops{{forward<float>, backward<float>, total<float>},
                                              {forward<double>, backward<double>, total<double>}};

}  // namespace ft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ft::cpu {

const AllActivationLoops& activation_loops_for(const DeviceIdentity& device) {
  return FT_BUILT_FOR(device, kActivationLoops);
}

}  // namespace ft::cpu
#endif
