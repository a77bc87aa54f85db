// What only a GPU kernel has: shared memory, asynchronous copies, shuffles and atomics.
//
// A 1 after the threads in a kernel's __launch_bounds__ asks for eager loads. Left alone, the compiler saves
// registers by moving each load down to its use, so that few are in flight. Told that one block to a
// multiprocessor is enough, it issues them all first.
//
// The emulation in tests/ defines FT_EMULATED and its own forms of these.
#pragma once

#include "kernels/common/pack.cuh"

#ifndef FT_EMULATED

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

// Closes a group of this thread's copies, which may be empty.
FT_INLINE void end_copy_group() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all of this thread's groups but the latest kLeft.
template <int kLeft>
FT_INLINE void wait_for_copy_groups() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kLeft) : "memory");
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

// `count` steps of `bytes` on in global memory, in one instruction. Left alone, the compiler takes three, or
// keeps each such address in registers.
template <class T>
FT_INLINE const T* stepped(const T* address, int count, int bytes) {
#ifdef __CUDA_ARCH__
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(address) : "r"(count), "r"(bytes));
  __builtin_assume(__isGlobal(address));
  return address;
#else
  return address + static_cast<i64>(count) * bytes / static_cast<int>(sizeof(T));
#endif
}

// Hides where a value came from, so that the compiler holds no registers to reuse what it worked out from it
// earlier.
FT_INLINE int opaque(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

// Ends one arm of a branch, so that the compiler does not merge it with the other at the cost of moves.
FT_INLINE void keep_apart() { asm volatile(""); }

}  // namespace ft
