// Loops::combine_*: a banded matrix times lines of elements. Compiled once per instruction set.
//
// A block of kGroup lines by kVectors vectors is summed in registers, so each load serves kGroup outputs
// and each weight kVectors vectors. The zeros that fill a block's weights would turn an infinity into NaNs,
// so where a sum is not finite, the lines are made again one by one, without those zeros.
#if defined(FT_CPU_COMBINE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FT_CPU_COMBINE_INL
#undef FT_CPU_COMBINE_INL
#else
#define FT_CPU_COMBINE_INL
#endif

#include "kernels/cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ft::cpu::HWY_NAMESPACE {

// With kSkipZeros, kGroup is 1.
template <class In, class Out, int kGroup, bool kSkipZeros>
struct BandSum {
  using Sum = Accumulator<In>;

  const In* source;
  i64 source_step;
  i64 source_stride;
  Out* target;
  i64 target_step;
  i64 target_stride;
  const Sum* weights;
  i64 weight_step;  // from input to input
  i64 inputs;
  i64 outputs;
  Layers layers;

  // Several vectors are whole and contiguous. A single one may be neither, and has `count` elements. Returns
  // the total of the first line's vectors, to which every input has been added.
  template <int kVectors>
  HWY_INLINE Vector<In> block(i64 at, i64 count) const {
    const Tag<In> d;
    const i64 step = kSkipZeros ? weight_step : kGroup;
    Vector<In> sums[kGroup][kVectors];
    for (auto& line : sums) {
      for (auto& sum : line) sum = hn::Zero(d);
    }
    for (i64 layer = 0; layer < layers.count; ++layer) {
      i64 from = layer * layers.source_step + (kVectors > 1 ? at : at * source_stride);
      const Sum* weight = weights + layer * layers.weights_step;
      for (const Sum* const end = weight + inputs * step; weight != end;
           weight += step, from += source_step) {
        if (kSkipZeros && is_padding(*weight)) continue;
        for (int v = 0; v < kVectors; ++v) {
          const auto value = in_register(kVectors > 1 ? load(d, source + from + v * kLanes<In>)
                                                      : load_some(d, source + from, count, source_stride));
          for (int g = 0; g < kGroup; ++g) sums[g][v] = hn::MulAdd(value, hn::Set(d, weight[g]), sums[g][v]);
        }
      }
    }
    for (int g = 0; g < kGroup; ++g) {
      if (g > 0 && g >= outputs) break;
      Out* const line = target + g * target_step;
      if constexpr (kVectors == 1) {
        store_some(sums[g][0], d, line + at * target_stride, count, target_stride);
      } else {
        for (int v = 0; v < kVectors; ++v) store(sums[g][v], d, line + at + v * kLanes<In>);
      }
    }
    for (int v = 1; v < kVectors; ++v) sums[0][0] = hn::Add(sums[0][0], sums[0][v]);
    return sums[0][0];
  }
};

template <class D>
HWY_INLINE bool all_finite(D d, hn::Vec<D> values) {
  return hn::AllTrue(d, hn::Eq(hn::Sub(values, values), hn::Zero(d)));
}

// Takes all bands over the whole length, in blocks of one width. Returns whether the sums were finite.
// Without kSkipZeros it gives up early if the first band's are not.
template <class In, class Out, int kGroup, int kVectors, bool kSkipZeros>
HWY_NOINLINE bool combine_blocks(const Bands& bands, const Source& source, const Target& target, i64 length,
                                 const Layers& layers, Prefetcher& ahead) {
  constexpr i64 kWidth = kVectors * kLanes<In>;
  BandSum<In, Out, kGroup, kSkipZeros> sum{.source_step = source.step,
                                           .source_stride = source.stride,
                                           .target_step = target.step,
                                           .target_stride = target.stride,
                                           .weight_step = bands.group,
                                           .layers = layers};
  const Bands all = bands;  // copies, since a vector store may alias anything
  const auto* const first_source = static_cast<const In*>(source.start);
  auto* const first_target = static_cast<Out*>(target.start);
  const i64 share = ahead.share(kGroup * kVectors * layers.count);
  const Tag<In> d;
  Vector<In> total = hn::Zero(d);
  const Band* band = all.bands;
  i64 line = 0;  // within its band
  for (i64 output = 0; output < all.outputs; output += kGroup) {
    sum.source = first_source + (band->first - all.first) * sum.source_step;
    sum.target = first_target + output * sum.target_step;
    sum.weights = static_cast<const Accumulator<In>*>(all.weights) + band->weights + line;
    sum.inputs = band->count;
    sum.outputs = all.outputs - output;
    for (i64 at = 0; at < length; at += kWidth) {
      ahead.fetch(share * (sum.inputs + 1));
      total = hn::Add(total, sum.template block<kVectors>(pulled_in(at, kWidth, length), length));
    }
    if (!kSkipZeros && output == 0 && !all_finite(d, total)) return false;
    if (kSkipZeros && ++line < all.group) continue;
    line = 0;
    ++band;
  }
  return all_finite(d, total);
}

template <class In, class Out, int kGroup, bool kSkipZeros = false>
bool combine_group(const Bands& bands, const Source& source, const Target& target, i64 length,
                   const Layers& layers, Prefetcher& ahead) {
  if constexpr (kLanes < In >> 1) {
    const i64 vectors = source.stride == 1 && target.stride == 1 ? length / kLanes<In> : 0;
    // Integer conversions leave no registers for a wide block.
    constexpr bool kConvertsSlowly = std::min(sizeof(In), sizeof(Out)) == 2 && !kHasF16c;
    if constexpr (kGroup * 4 < kRegisters && !kConvertsSlowly) {
      // The last block overlaps its neighbour, which on a short line is too much work done twice.
      const bool overlaps_little = vectors >= 10 || (length - 1) % (4 * kLanes<In>) >= 2 * kLanes<In>;
      if (vectors >= 4 && overlaps_little)
        return combine_blocks<In, Out, kGroup, 4, kSkipZeros>(bands, source, target, length, layers, ahead);
    }
    if (vectors >= 2)
      return combine_blocks<In, Out, kGroup, 2, kSkipZeros>(bands, source, target, length, layers, ahead);
  }
  return combine_blocks<In, Out, kGroup, 1, kSkipZeros>(bands, source, target, length, layers, ahead);
}

template <class In, class Out>
void combine(const Bands& bands, const Source& source, const Target& target, i64 length, const Layers& layers,
             Prefetcher& ahead) {
  const auto dense = bands.group == 1   ? combine_group<In, Out, 1>
                     : bands.group == 2 ? combine_group<In, Out, 2>
                                        : combine_group<In, Out, 4>;
  if (!dense(bands, source, target, length, layers, ahead))
    combine_group<In, Out, 1, true>(bands, source, target, length, layers, ahead);
}

}  // namespace ft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
