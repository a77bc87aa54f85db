// Stands before a kernel's source so that the host's compiler can build it. It includes no standard header,
// to keep those builds quick.
#pragma once

#define FT_EMULATED

struct EmulatedDim {
  unsigned x, y, z;
};

// Of the thread that is running; the scheduler changes it at each switch.
struct EmulatedThread {
  EmulatedDim thread, block, block_size, grid_size;
  char* shared;
};

extern "C" {
extern EmulatedThread ft_thread;
void ft_barrier();
void ft_copy_async(void* shared, const void* global, int bytes, bool valid);
void ft_wait_for_copies();
}

#ifdef FT_KERNEL_NAME

#include "kernels/common/element.cuh"

#define threadIdx ft_thread.thread
#define blockIdx ft_thread.block
#define blockDim ft_thread.block_size
#define gridDim ft_thread.grid_size
#define __syncthreads ft_barrier

#define FT_KERNEL(Parameters, max_threads)                                                         \
  void kernel(const void*, const void*, void*, Parameters);                                        \
  extern "C" int ft_max_threads() { return max_threads; }                                          \
  extern "C" void ft_entry(const void* source, const void* weights, void* target, const void* p) { \
    kernel(source, weights, target, *static_cast<const Parameters*>(p));                           \
  }                                                                                                \
  void kernel([[maybe_unused]] const void* source, [[maybe_unused]] const void* weights,           \
              [[maybe_unused]] void* target, const Parameters p)

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((static_cast<unsigned long long>(high) << 32 | low) >> (shift & 31));
}

namespace ft {

inline char* shared_memory() { return ft_thread.shared; }

template <int kBytes>
void copy_async(void* shared, const void* global, bool valid) {
  ft_copy_async(shared, global, kBytes, valid);
}

inline void wait_for_copies() { ft_wait_for_copies(); }

// The lanes of a warp reach each switch in step, so two switches are all that an exchange needs.
template <class T>
T exchange(T value, int apart) {
  static T values[1024];
  values[threadIdx.x] = value;
  ft_barrier();
  const T other = values[threadIdx.x ^ apart];
  ft_barrier();
  return other;
}

template <class T>
void add_atomically(T* address, T value) {
  *address = narrow<T>(widen(*address) + widen(value));
}

}  // namespace ft

#endif
