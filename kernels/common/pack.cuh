// Runs of elements that move as one aligned access, and are converted in registers.
#pragma once

#include "kernels/common/element.cuh"

namespace ft {

// kCount elements as they lie in memory. 16-bit elements stay paired in 32-bit words until they are used.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  static constexpr bool kPaired = sizeof(T) == 2 && kCount > 1;
  using Word = typename Choose<kPaired, unsigned, T>::Type;
  static constexpr int kWords = kPaired ? kCount / 2 : kCount;

  Word words[kWords];
};

// Half `which` (0 is the low one) of a word.
template <class T>
FT_INLINE float widen_half_of(unsigned word, int which) {
#ifdef __CUDA_ARCH__
  unsigned short halves[2];
  asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1]) : "r"(word));
  return widen(T{halves[which]});
#else
  return widen(T{static_cast<unsigned short>(word >> (16 * which))});
#endif
}

template <>
FT_INLINE float widen_half_of<BFloat16>(unsigned word, int which) {
  return reinterpreted<float>(which == 0 ? word << 16 : word & 0xFFFF0000U);
}

template <class T>
FT_INLINE unsigned narrow_pair(float low, float high) {
  return narrow<T>(low).bits | static_cast<unsigned>(narrow<T>(high).bits) << 16;
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <>
FT_INLINE unsigned narrow_pair<Half>(float low, float high) {
  unsigned word;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

template <>
FT_INLINE unsigned narrow_pair<BFloat16>(float low, float high) {
  unsigned word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}
#endif

// Element `index` of a series of packs.
template <class T, int kCount>
FT_INLINE Accumulator<T> element_of(const Pack<T, kCount>* packs, int index) {
  const Pack<T, kCount>& pack = packs[index / kCount];
  if constexpr (Pack<T, kCount>::kPaired) {
    return widen_half_of<T>(pack.words[index % kCount / 2], index % 2);
  } else {
    return widen(pack.words[index % kCount]);
  }
}

template <int kCount, class T>
FT_INLINE Pack<T, kCount> load_pack(const T* address) {
  return *reinterpret_cast<const Pack<T, kCount>*>(address);
}

// Zeros, and no access, where `valid` is false.
template <int kCount, class T>
FT_INLINE Pack<T, kCount> load_pack(const T* address, bool valid) {
  Pack<T, kCount> pack{};
  if (valid) pack = load_pack<kCount>(address);
  return pack;
}

// kLength values from an address aligned to all of them, or to 16 bytes.
template <int kLength, class T>
FT_INLINE void load_run(const T* address, Accumulator<T>* values) {
  constexpr int kVector = lesser<int>(kLength, 16 / sizeof(T));
  FT_UNROLL
  for (int i = 0; i < kLength; i += kVector) {
    const Pack<T, kVector> pack = load_pack<kVector>(address + i);
    FT_UNROLL
    for (int k = 0; k < kVector; ++k) values[i + k] = element_of(&pack, k);
  }
}

template <int kCount, class T>
FT_INLINE void store_pack(T* address, const Accumulator<T>* values) {
  Pack<T, kCount> pack;
  FT_UNROLL
  for (int i = 0; i < pack.kWords; ++i) {
    if constexpr (Pack<T, kCount>::kPaired) {
      pack.words[i] = narrow_pair<T>(values[2 * i], values[2 * i + 1]);
    } else {
      pack.words[i] = narrow<T>(values[i]);
    }
  }
  *reinterpret_cast<Pack<T, kCount>*>(address) = pack;
}

// Stores the first `count` of kLength values, kVector at a time. A count below kLength is a multiple of
// kVector.
template <int kVector, int kLength, class T>
FT_INLINE void store_run(T* address, const Accumulator<T>* values, int count) {
  FT_UNROLL
  for (int i = 0; i < kLength; i += kVector) {
    if (i < count) store_pack<kVector>(address + i, values + i);
  }
}

}  // namespace ft
