// Loads and stores of the four element types, converted in registers. Compiled once per instruction set.
//
// Highway 1.0.3 truncates to bfloat16, and without F16C it truncates to float16 and loses Inf and NaN. So
// those conversions are the integer operations of element.cuh, a vector at a time.
#if defined(FT_CPU_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FT_CPU_LANES_INL
#undef FT_CPU_LANES_INL
#else
#define FT_CPU_LANES_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <type_traits>

#include "kernels/common/element.cuh"
#include "kernels/cpu/loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace ft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<Accumulator<T>>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr i64 kLanes = hn::MaxLanes(Tag<T>{});

inline constexpr bool kHasF16c = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
inline constexpr bool kHasMasks = HWY_TARGET == HWY_AVX3;
inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 32 : 16;

// From the bits of a 16-bit type, one to a 32-bit lane.
template <class T, class D, class Bits>
HWY_INLINE hn::Vec<D> widened(D d, Bits bits) {
  const hn::RebindToSigned<D> di;
  if constexpr (std::is_same_v<T, BFloat16>) {
    return hn::BitCast(d, hn::ShiftLeft<16>(bits));
  } else {
    const auto rest = hn::And(bits, hn::Set(di, 0x7FFF));
    const auto bias =
        hn::IfThenElse(hn::Gt(rest, hn::Set(di, 0x7BFF)), hn::Set(di, 0x70000000), hn::Set(di, 0x38000000));
    const auto subnormal = hn::BitCast(di, hn::Mul(hn::ConvertTo(d, rest), hn::Set(d, 0x1p-24F)));
    const auto magnitude =
        hn::IfThenElse(hn::Lt(rest, hn::Set(di, 0x400)), subnormal, hn::Add(hn::ShiftLeft<13>(rest), bias));
    return hn::BitCast(d, hn::Or(hn::ShiftLeft<16>(hn::Xor(bits, rest)), magnitude));
  }
}

// The bits without their last kBits, rounded to nearest even.
template <int kBits, class DI>
HWY_INLINE hn::Vec<DI> rounded_off(DI di, hn::Vec<DI> signed_bits) {
  const hn::RebindToUnsigned<DI> du;
  const auto bits = hn::BitCast(du, signed_bits);
  const auto odd = hn::And(hn::ShiftRight<kBits>(bits), hn::Set(du, 1));
  return hn::BitCast(di,
                     hn::ShiftRight<kBits>(hn::Add(hn::Add(bits, hn::Set(du, (1 << (kBits - 1)) - 1)), odd)));
}

template <class T, class D>
HWY_INLINE hn::Vec<hn::RebindToSigned<D>> narrowed(D d, hn::Vec<D> value) {
  const hn::RebindToSigned<D> di;
  const auto bits = hn::BitCast(di, value);
  const auto rest = hn::And(bits, hn::Set(di, 0x7FFFFFFF));
  const auto is_nan = hn::Gt(rest, hn::Set(di, 0x7F800000));
  if constexpr (std::is_same_v<T, BFloat16>) {
    return hn::IfThenElse(is_nan, hn::Set(di, 0x7FFF), rounded_off<16>(di, bits));
  } else {
    // Adding one half moves a subnormal's bits to the bottom of a float, rounded.
    const auto subnormal =
        hn::Sub(hn::BitCast(di, hn::Add(hn::BitCast(d, rest), hn::Set(d, 0.5F))), hn::Set(di, 0x3F000000));
    const auto normal =
        hn::Min(rounded_off<13>(di, hn::Sub(rest, hn::Set(di, 0x38000000))), hn::Set(di, 0x7C00));
    const auto magnitude = hn::IfThenElse(hn::Lt(rest, hn::Set(di, 0x38800000)), subnormal, normal);
    return hn::Or(hn::And(hn::ShiftRight<16>(bits), hn::Set(di, 0x8000)),
                  hn::IfThenElse(is_nan, hn::Set(di, 0x7FFF), magnitude));
  }
}

template <class D, class T>
HWY_INLINE hn::Vec<D> load(D d, const T* from) {
  if constexpr (sizeof(T) > 2) {
    return hn::LoadU(d, from);
  } else if constexpr (std::is_same_v<T, Half> && kHasF16c) {
    return hn::PromoteTo(
        d, hn::LoadU(hn::Rebind<hwy::float16_t, D>{}, reinterpret_cast<const hwy::float16_t*>(from)));
  } else {
    const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, D>{}, reinterpret_cast<const std::uint16_t*>(from));
    return widened<T>(d, hn::PromoteTo(hn::RebindToSigned<D>{}, bits));
  }
}

template <class D, class T>
HWY_INLINE void store(hn::Vec<D> value, D d, T* to) {
  if constexpr (sizeof(T) > 2) {
    hn::StoreU(value, d, to);
  } else if constexpr (std::is_same_v<T, Half> && kHasF16c) {
    const hn::Rebind<hwy::float16_t, D> d16;
    hn::StoreU(hn::DemoteTo(d16, value), d16, reinterpret_cast<hwy::float16_t*>(to));
  } else {
    const hn::Rebind<std::uint16_t, D> d16;
    hn::StoreU(hn::DemoteTo(d16, narrowed<T>(d, value)), d16, reinterpret_cast<std::uint16_t*>(to));
  }
}

template <class T>
HWY_NOINLINE void copy_singly(const T* from, i64 from_stride, T* to, i64 to_stride, i64 count) {
  for (i64 i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
}

// These two touch no more than `count` elements, at any stride.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_some(D d, const T* from, i64 count, i64 stride) {
  if (stride == 1 && count >= kLanes<T>) return load(d, from);
  if constexpr (kHasMasks && sizeof(T) > 2) {
    if (stride == 1) return hn::MaskedLoad(hn::FirstN(d, count), d, from);
  }
  std::array<T, kLanes<T>> elements{};
  if constexpr (kHasMasks && sizeof(T) == 2) {
    if (stride == 1) {
      const hn::Rebind<std::uint16_t, D> d16;
      hn::StoreU(hn::MaskedLoad(hn::FirstN(d16, count), d16, reinterpret_cast<const std::uint16_t*>(from)),
                 d16, reinterpret_cast<std::uint16_t*>(elements.data()));
      return load(d, elements.data());
    }
  }
  copy_singly(from, stride, elements.data(), 1, std::min(count, kLanes<T>));
  return load(d, elements.data());
}

template <class D, class T>
HWY_INLINE void store_some(hn::Vec<D> value, D d, T* to, i64 count, i64 stride) {
  if (stride == 1 && count >= kLanes<T>) return store(value, d, to);
  if constexpr (kHasMasks && sizeof(T) > 2) {
    if (stride == 1) return hn::BlendedStore(value, hn::FirstN(d, count), d, to);
  }
  std::array<T, kLanes<T>> elements;
  store(value, d, elements.data());
  if constexpr (kHasMasks && sizeof(T) == 2) {
    const hn::Rebind<std::uint16_t, D> d16;
    const auto bits = hn::LoadU(d16, reinterpret_cast<const std::uint16_t*>(elements.data()));
    if (stride == 1)
      return hn::BlendedStore(bits, hn::FirstN(d16, count), d16, reinterpret_cast<std::uint16_t*>(to));
  }
  copy_singly(elements.data(), 1, to, stride, std::min(count, kLanes<T>));
}

// For a loaded value that serves several sums. Else GCC repeats the load inside each multiply-add, and the
// loads become the limit.
template <class V>
HWY_INLINE V in_register(V value) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  asm("" : "+v"(value.raw));
#endif
  return value;
}

// Where a step of `width` goes, that would start at `at`: the last one overlaps its neighbour.
HWY_INLINE i64 pulled_in(i64 at, i64 width, i64 length) {
  return std::max(std::min(at, length - width), 0LL);
}

}  // namespace ft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
