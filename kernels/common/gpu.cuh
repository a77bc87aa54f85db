// What only a GPU kernel has: an entry point, shared memory, asynchronous copies, shuffles and atomics.
//
// The emulation in tests/ defines FT_EMULATED and its own forms of these.
#pragma once

#include "kernels/common/pack.cuh"

#ifndef FT_EMULATED

// Opens the definition of the kernel. The arguments are those of KernelArguments in device/recipe.hpp.
#define FT_KERNEL(Parameters, max_threads)                                              \
  extern "C" __global__ void __launch_bounds__(max_threads)                             \
      FT_KERNEL_NAME(const void* __restrict__ source, const void* __restrict__ weights, \
                     void* __restrict__ target, const Parameters p)

extern __shared__ __align__(16) char ft_shared_memory[];

namespace ft {

FT_INLINE char* shared_memory() { return ft_shared_memory; }

// Starts a copy of 4, 8 or 16 aligned bytes from global to shared memory; of zeros, with no read, where
// `valid` is false.
template <int kBytes>
FT_INLINE void copy_async(void* shared, const void* global, bool valid) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  const int read = valid ? kBytes : 0;
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(global), "r"(read));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(global), "n"(kBytes),
                 "r"(read));
  }
#else
  *static_cast<Pack<float, kBytes / 4>*>(shared) =
      load_pack<kBytes / 4>(static_cast<const float*>(global), valid);
#endif
}

// Waits for this thread's copies. Other threads see them after the next barrier.
FT_INLINE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// The value of the lane whose number differs in the bits of `apart`. The whole warp calls it.
template <class T>
FT_INLINE T exchange(T value, int apart) {
  return __shfl_xor_sync(0xFFFFFFFF, value, apart);
}

template <class T>
FT_INLINE void add_atomically(T* address, T value) {
  atomicAdd(address, value);
}

FT_INLINE void add_atomically(Half* address, Half value) {
  asm volatile("red.add.noftz.f16 [%0], %1;" ::"l"(address), "h"(value.bits) : "memory");
}

FT_INLINE void add_atomically(BFloat16* address, BFloat16 value) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.add.noftz.bf16 [%0], %1;" ::"l"(address), "h"(value.bits) : "memory");
#else
  for (BFloat16 old = *address, seen;; old = seen) {
    const BFloat16 sum = narrow<BFloat16>(widen(old) + widen(value));
    asm volatile("atom.cas.b16 %0, [%1], %2, %3;"
                 : "=h"(seen.bits)
                 : "l"(address), "h"(old.bits), "h"(sum.bits)
                 : "memory");
    if (seen.bits == old.bits) return;
  }
#endif
}

}  // namespace ft

#endif

namespace ft {

FT_INLINE int thread_index() { return static_cast<int>(threadIdx.x); }
FT_INLINE int block_threads() { return static_cast<int>(blockDim.x); }
FT_INLINE int block_index() { return static_cast<int>(blockIdx.x); }

// How many elements `address` lies past a multiple of kCount elements.
template <int kCount, class T>
FT_INLINE int misalignment(const T* address) {
  return static_cast<int>(reinterpret_cast<u64>(address) / sizeof(T) % kCount);
}

}  // namespace ft
