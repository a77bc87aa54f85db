// Loops::correlate and Loops::filter. Compiled once per instruction set.
#if defined(FT_CPU_CORRELATE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FT_CPU_CORRELATE_INL
#undef FT_CPU_CORRELATE_INL
#else
#define FT_CPU_CORRELATE_INL
#endif

#include "kernels/cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ft::cpu::HWY_NAMESPACE {

template <class Sum, int kVectors>
struct PairedSums {
  Vector<Sum> sums[2][kVectors];

  // An implicit constructor would be built without the instruction set, which GCC refuses on Arm.
  HWY_INLINE PairedSums() {
    for (int v = 0; v < kVectors; ++v) sums[0][v] = sums[1][v] = hn::Zero(Tag<Sum>{});
  }

  // Adds the taps from `begin` to `end` to sums kFirst to kLast.
  template <int kFirst, int kLast>
  HWY_INLINE void add(const PairedTaps& taps, i64 begin, i64 end, const Sum* source) {
    const Tag<Sum> d;
    for (i64 tap = begin; tap < end; ++tap) {
      const Sum* const from = source + taps.offsets[tap];
      const Sum* const weights = static_cast<const Sum*>(taps.weights) + 2 * tap;
      for (int v = 0; v < kVectors; ++v) {
        const auto value = in_register(hn::LoadU(d, from + v * kLanes<Sum>));
        for (int s = kFirst; s <= kLast; ++s)
          sums[s][v] = hn::MulAdd(value, hn::Set(d, weights[s]), sums[s][v]);
      }
    }
  }
};

template <class Sum, int kVectors>
HWY_INLINE void correlate_blocks(PairedTaps taps, const Sum* source, Sum* first, Sum* second, i64 length,
                                 i64& at, Prefetcher& ahead) {
  const Tag<Sum> d;
  const i64 share = ahead.share(kVectors * (taps.ends[2] + taps.ends[1] - taps.ends[0]));
  for (; at + kVectors * kLanes<Sum> <= length; at += kVectors * kLanes<Sum>) {
    ahead.fetch(share);
    PairedSums<Sum, kVectors> pair;
    pair.template add<0, 0>(taps, 0, taps.ends[0], source + at);
    pair.template add<0, 1>(taps, taps.ends[0], taps.ends[1], source + at);
    pair.template add<1, 1>(taps, taps.ends[1], taps.ends[2], source + at);
    for (int v = 0; v < kVectors; ++v) {
      hn::Store(pair.sums[0][v], d, first + at + v * kLanes<Sum>);
      hn::Store(pair.sums[1][v], d, second + at + v * kLanes<Sum>);
    }
  }
}

template <class Sum>
void correlate(const PairedTaps& taps, const void* from, void* to_first, void* to_second, i64 length,
               Prefetcher& ahead) {
  const auto* const source = static_cast<const Sum*>(from);
  auto* const first = static_cast<Sum*>(to_first);
  auto* const second = static_cast<Sum*>(to_second);
  i64 at = 0;
  correlate_blocks<Sum, kRegisters == 32 ? 8 : 6>(taps, source, first, second, length, at, ahead);
  correlate_blocks<Sum, 3>(taps, source, first, second, length, at, ahead);
  correlate_blocks<Sum, 1>(taps, source, first, second, length, at, ahead);
}

template <i64 kVectors, class Sum>
HWY_INLINE void filter_vectors(const Taps& taps, const Sum* source, Sum* target) {
  const Tag<Sum> d;
  Vector<Sum> sums[kVectors];
  for (Vector<Sum>& sum : sums) sum = hn::Zero(d);
  for (int k = 0; k < taps.count; ++k) {
    const Vector<Sum> weight = hn::Set(d, static_cast<const Sum*>(taps.weights)[k]);
    const Sum* from = source + taps.offsets[k];
    for (i64 j = 0; j < kVectors; ++j)
      sums[j] = hn::MulAdd(weight, hn::LoadU(d, from + j * kLanes<Sum>), sums[j]);
  }
  for (i64 j = 0; j < kVectors; ++j) hn::StoreU(sums[j], d, target + j * kLanes<Sum>);
}

// Eight sums at a time hide the latency of a multiply-add.
template <class Sum>
void filter(const Taps& given, const void* from, void* to, i64 length, Prefetcher& ahead) {
  static_assert(2 * kLanes<Sum> <= kFilterSlack);
  const Taps taps = given;  // a copy, since a vector store may alias anything
  const auto* const source = static_cast<const Sum*>(from);
  auto* const target = static_cast<Sum*>(to);
  const i64 share = ahead.share(8 * kLanes<Sum> * taps.count);
  i64 i = 0;
  for (; i + 8 * kLanes<Sum> <= length; i += 8 * kLanes<Sum>) {
    ahead.fetch(share);
    filter_vectors<8>(taps, source + i, target + i);
  }
  for (; i < length; i += 2 * kLanes<Sum>) filter_vectors<2>(taps, source + i, target + i);
}

}  // namespace ft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
