// Highway includes this file again for each instruction set.

#include "kernels/filtered_lrelu/cpu/loops.hpp"

#include "kernels/cpu/targets.hpp"

#define HWY_TARGET_INCLUDE "kernels/filtered_lrelu/cpu/loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ft::cpu::HWY_NAMESPACE {
namespace {

template <class Sum>
void activate(const Gate<Sum>& gate, Sum* rows, i64 pitch, i64 length, StateLane<Sum>* state) {
  const Tag<Sum> d;
  const hn::RebindToSigned<Tag<Sum>> di;
  const auto gain = hn::Set(d, gate.gain);
  const auto sloped = hn::Set(d, gate.sloped);
  const auto clamp = hn::Set(d, gate.clamp);
  for (i64 i = 0; i < length; i += kLanes<Sum>) {
    auto bits = hn::Zero(di);
    for (int row = 0; row < 4; ++row) {
      const auto u = hn::LoadU(d, rows + row * pitch + i);
      const auto positive = hn::Gt(u, hn::Zero(d));
      const auto v = hn::Mul(u, hn::IfThenElse(positive, gain, sloped));
      const auto clamped = hn::Gt(hn::Abs(v), clamp);
      hn::StoreU(hn::IfThenElse(clamped, hn::CopySignToAbs(clamp, v), v), d, rows + row * pitch + i);
      bits =
          hn::Or(bits, hn::IfThenElseZero(hn::RebindMask(di, positive), hn::Set(di, kPositive << 2 * row)));
      bits = hn::Or(bits, hn::IfThenElseZero(hn::RebindMask(di, clamped), hn::Set(di, kClamped << 2 * row)));
    }
    if (state != nullptr) hn::StoreU(bits, di, state + i);
  }
}

template <class Sum>
void scale(const Gate<Sum>& gate, Sum* rows, i64 pitch, i64 length, const StateLane<Sum>* state) {
  const Tag<Sum> d;
  const hn::RebindToSigned<Tag<Sum>> di;
  const auto gain = hn::Set(d, gate.gain);
  const auto sloped = hn::Set(d, gate.sloped);
  for (i64 i = 0; i < length; i += kLanes<Sum>) {
    const auto bits = hn::LoadU(di, state + i);
    for (int row = 0; row < 4; ++row) {
      const auto positive = hn::RebindMask(d, hn::TestBit(bits, hn::Set(di, kPositive << 2 * row)));
      const auto clamped = hn::RebindMask(d, hn::TestBit(bits, hn::Set(di, kClamped << 2 * row)));
      const auto v = hn::Mul(hn::LoadU(d, rows + row * pitch + i), hn::IfThenElse(positive, gain, sloped));
      hn::StoreU(hn::IfThenZeroElse(clamped, v), d, rows + row * pitch + i);
    }
  }
}

}  // namespace

constexpr AllGateLoops kGateLoops{{activate<float>, scale<float>}, {activate<double>, scale<double>}};

}  // namespace ft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ft::cpu {

const AllGateLoops& gate_loops_for(const DeviceIdentity& device) { return FT_BUILT_FOR(device, kGateLoops); }

}  // namespace ft::cpu
#endif
