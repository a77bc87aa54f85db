// The loops that only move values. Compiled once per instruction set.
#if defined(FT_CPU_MOVE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FT_CPU_MOVE_INL
#undef FT_CPU_MOVE_INL
#else
#define FT_CPU_MOVE_INL
#endif

#include "kernels/cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ft::cpu::HWY_NAMESPACE {

template <class In, class Out>
void convert_lines(const Source& source, const Target& target, i64 lines, i64 length) {
  const Tag<In> d;
  const Source in = source;  // copies, since a vector store may alias anything
  const Target out = target;
  const bool whole_vectors = in.stride == 1 && out.stride == 1 && length >= kLanes<In>;
  const i64 last = length - kLanes<In>;
  for (i64 line = 0; line < lines; ++line) {
    const In* const from = static_cast<const In*>(in.start) + line * in.step;
    Out* const to = static_cast<Out*>(out.start) + line * out.step;
    if (whole_vectors) {
      for (i64 x = 0; x < last; x += kLanes<In>) store(load(d, from + x), d, to + x);
      store(load(d, from + last), d, to + last);
      continue;
    }
    for (i64 x = 0; x < length; x += kLanes<In>) {
      store_some(load_some(d, from + x * in.stride, length - x, in.stride), d, to + x * out.stride,
                 length - x, out.stride);
    }
  }
}

template <class Sum>
void interleave(const void* source, void* target, i64 phases, i64 length) {
  const Tag<Sum> d;
  auto* to = static_cast<Sum*>(target);
  for (i64 x = 0; x < length; x += kLanes<Sum>, to += phases * kLanes<Sum>) {
    const Sum* const from = static_cast<const Sum*>(source) + x;
    if (phases == 2) {
      hn::StoreInterleaved2(hn::Load(d, from), hn::Load(d, from + length), d, to);
    } else if (phases == 3) {
      hn::StoreInterleaved3(hn::Load(d, from), hn::Load(d, from + length), hn::Load(d, from + 2 * length), d,
                            to);
    } else if (phases == 4) {
      hn::StoreInterleaved4(hn::Load(d, from), hn::Load(d, from + length), hn::Load(d, from + 2 * length),
                            hn::Load(d, from + 3 * length), d, to);
    } else {
      for (i64 p = 0; p < phases; ++p) {
        for (i64 i = 0; i < kLanes<Sum>; ++i) to[i * phases + p] = from[p * length + i];
      }
    }
  }
}

inline void pick_bytes(const Pick* picks, i64 count, const std::byte* source, std::byte* target) {
  for (const Pick* pick = picks; pick != picks + count; ++pick) {
    const auto* const from = reinterpret_cast<const std::uint8_t*>(source + pick->from);
    auto* const to = reinterpret_cast<std::uint8_t*>(target + pick->to);
#if HWY_TARGET == HWY_SCALAR
    for (int i = 0; i < 16; ++i) to[i] = from[pick->bytes[i]];
#else
    const hn::FixedTag<std::uint8_t, 16> d;
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, from), hn::LoadU(d, pick->bytes)), d, to);
#endif
  }
}

}  // namespace ft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
