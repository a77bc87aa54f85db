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

// What the host needs to know of a kernel, and a way to call it with cuLaunchKernel's list of addresses.
struct EmulatedKernel {
  int max_threads;
  int pointers;
  int parameter_bytes;  // of the arguments that are not pointers
  void (*call)(void** addresses);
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

#define __global__
#define __device__

namespace emulation {

// The lowest bound of any kernel in the file.
static int max_threads = 1024;
static inline int bound_threads(int threads) {
  return max_threads = threads < max_threads ? threads : max_threads;
}

template <class T>
constexpr bool kIsPointer = false;
template <class T>
constexpr bool kIsPointer<T*> = true;

template <class Argument>
Argument next_argument(void**& addresses) {
  Argument argument;
  __builtin_memcpy(&argument, *addresses++, sizeof argument);
  return argument;
}

// Unlike a function's, the arguments of a constructor in braces are evaluated in order.
template <class... Arguments>
struct CallInOrder {
  CallInOrder(void (*kernel)(Arguments...), Arguments... arguments) { kernel(arguments...); }
};

template <auto kKernel, class... Arguments>
EmulatedKernel describe(void (*)(Arguments...)) {
  return {max_threads, (0 + ... + kIsPointer<Arguments>),
          (0 + ... + (kIsPointer<Arguments> ? 0 : static_cast<int>(sizeof(Arguments)))),
          []([[maybe_unused]] void** addresses) {
            CallInOrder<Arguments...>{kKernel, next_argument<Arguments>(addresses)...};
          }};
}

}  // namespace emulation

// It stands after `extern "C" __global__ void`. So it ends that declaration, notes the bound, and begins
// again.
#define FT_PASTE(a, b) a##b
#define FT_BOUND_NAME(line) FT_PASTE(bound_at_line_, line)
#define __launch_bounds__(threads, ...)                                                          \
  ft_never_defined();                                                                            \
  [[maybe_unused]] static const int FT_BOUND_NAME(__LINE__) = emulation::bound_threads(threads); \
  extern "C" void

// Follows the kernel's source.
#define FT_EXPORT_KERNEL                                                                                \
  namespace ft {                                                                                        \
  extern "C" EmulatedKernel ft_kernel() { return emulation::describe<FT_KERNEL_NAME>(FT_KERNEL_NAME); } \
  }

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

template <class T>
T from_lane_before(T value) {
  return gathered(value)[threadIdx.x % 32 == 0 ? 0 : threadIdx.x % 32 - 1];
}

template <class T>
T from_lane_after(T value) {
  return gathered(value)[threadIdx.x % 32 == 31 ? 31 : threadIdx.x % 32 + 1];
}

inline bool in_any_lane(bool condition) {
  const bool* lanes = gathered(condition);
  for (int lane = 0; lane < 32; ++lane) condition = condition || lanes[lane];
  return condition;
}

inline void sync_warp() { ft_warp_barrier(); }

inline float fabs(float value) { return __builtin_fabsf(value); }
inline double fabs(double value) { return __builtin_fabs(value); }
inline float copysign(float size, float sign) { return __builtin_copysignf(size, sign); }
inline double copysign(double size, double sign) { return __builtin_copysign(size, sign); }
inline float exp(float value) { return __builtin_expf(value); }
inline double exp(double value) { return __builtin_exp(value); }
inline double sin(double angle) { return __builtin_sin(angle); }
inline double cos(double angle) { return __builtin_cos(angle); }

// As coarse as the GPU's near zero.
inline float hardware_sine(float angle) {
  return __builtin_roundf(__builtin_sinf(angle) * 0x1p21F) * 0x1p-21F;
}
inline float hardware_cosine(float angle) {
  return __builtin_roundf(__builtin_cosf(angle) * 0x1p21F) * 0x1p-21F;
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

// As it lays out mma.m16n8k8. The hardware drops the last 13 bits of each factor, and rounds a sum towards
// zero.
inline void multiply_add_tf32(const float (&left)[4], const float (&right)[2], float (&sums)[4]) {
  struct Values {
    float left[4], right[2];
  };
  const Values* lanes = gathered(Values{{left[0], left[1], left[2], left[3]}, {right[0], right[1]}});
  const auto cut = [](float value) -> double {
    return reinterpreted<float>(reinterpreted<unsigned>(value) >> 13 << 13);
  };
  const unsigned lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) {
    double sum = sums[i];
    for (int k = 0; k < 8; ++k) {
      sum += cut(lanes[lane / 4 * 4 + k % 4].left[k / 4 * 2 + i / 2]) *
             cut(lanes[(lane % 4 * 2 + i % 2) * 4 + k % 4].right[k / 4]);
    }
    sums[i] = static_cast<float>(reinterpreted<double>(reinterpreted<u64>(sum) >> 29 << 29));
  }
}

inline void load_matrices(const char* row, int offset, unsigned (&right)[2]) {
  row += offset;
  const char* const* rows = gathered(row);
  const unsigned lane = threadIdx.x % 32;
  if (reinterpret_cast<u64>(row) % 16 != 0) __builtin_trap();
  for (int i = 0; i < 2; ++i) right[i] = reinterpret_cast<const unsigned*>(rows[8 * i + lane / 4])[lane % 4];
}

template <class T, class Function, class... Words>
unsigned on_pairs(Function function, Words... words) {
  const auto half = [&](int shift) -> unsigned {
    const double exact = function(double{widen(T{static_cast<unsigned short>(words >> shift)})}...);
    return narrow<T>(static_cast<float>(exact)).bits;
  };
  return half(0) | half(16) << 16;
}

template <class T>
unsigned pair_multiply_add(unsigned a, unsigned b, unsigned c) {
  return on_pairs<T>([](double x, double y, double z) { return x * y + z; }, a, b, c);
}

template <class T>
unsigned pair_min(unsigned a, unsigned b) {
  return on_pairs<T>([](double x, double y) { return __builtin_isnan(x) || x < y ? x : y; }, a, b);
}

template <class T>
unsigned pair_clamp(unsigned a, unsigned limit) {
  return on_pairs<T>([](double x, double most) { return x > most ? most : x < -most ? -most : x; }, a, limit);
}

template <class T>
unsigned pair_room(unsigned a, unsigned limit) {
  return on_pairs<T>([](double x, double most) { return most - __builtin_fabs(x); }, a, limit);
}

inline unsigned pick_bytes(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    const unsigned byte = ((selector & 4) != 0 ? high : low) >> 8 * (selector & 3) & 0xFF;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * i;
  }
  return result;
}

template <class T>
void add_atomically(T* address, T value) {
  *address = narrow<T>(widen(*address) + widen(value));
}

}  // namespace ft

#endif
