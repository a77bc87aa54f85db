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
void ft_warp_barrier();
void ft_copy_async(void* shared, const void* global, int bytes, bool valid);
void ft_end_copy_group();
// Lands all but the latest `groups_left` closed groups; with -1, the open one too.
void ft_wait_for_copies(int groups_left);
}

#ifdef FT_KERNEL_NAME

#include "kernels/common/element.cuh"

#define threadIdx ft_thread.thread
#define blockIdx ft_thread.block
#define blockDim ft_thread.block_size
#define gridDim ft_thread.grid_size
#define __syncthreads ft_barrier

#define FT_KERNEL(Parameters, max_threads, ...)                                                    \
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

inline void wait_for_copies() { ft_wait_for_copies(-1); }
inline void end_copy_group() { ft_end_copy_group(); }

template <int kLeft>
void wait_for_copy_groups() {
  ft_wait_for_copies(kLeft);
}

// The values that the lanes of this warp give. They hold until its next call.
template <class T>
const T* gathered(const T& value) {
  static T values[1024];
  ft_warp_barrier();
  values[threadIdx.x] = value;
  ft_warp_barrier();
  return values + threadIdx.x / 32 * 32;
}

template <class T>
T exchange(T value, int apart) {
  return gathered(value)[threadIdx.x % 32 ^ apart];
}

// As the PTX manual lays out mma.m16n8k16.
template <class T>
void multiply_add(const unsigned (&left)[4], const unsigned (&right)[2], float (&sums)[4]) {
  struct Words {
    unsigned left[4], right[2];
  };
  const Words* lanes = gathered(Words{{left[0], left[1], left[2], left[3]}, {right[0], right[1]}});
  const auto value = [](unsigned word, int half) -> double {
    return widen(T{static_cast<unsigned short>(word >> 16 * half)});
  };
  const unsigned lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) {
    double sum = sums[i];
    for (int k = 0; k < 16; ++k) {
      sum += value(lanes[lane / 4 * 4 + k / 2 % 4].left[k / 8 * 2 + i / 2], k % 2) *
             value(lanes[(lane % 4 * 2 + i % 2) * 4 + k / 2 % 4].right[k / 8], k % 2);
    }
    sums[i] = static_cast<float>(sum);
  }
}

template <class T>
void add_atomically(T* address, T value) {
  *address = narrow<T>(widen(*address) + widen(value));
}

}  // namespace ft

#endif
