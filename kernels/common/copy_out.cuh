// Writes a staged tile to rows that are not aligned, with 16-byte stores all the same.
//
// The tile lies in shared memory exactly as misaligned as its place in global memory. So each run is a
// few single elements, then whole vectors, then a few single elements.
#pragma once

#include "kernels/common/gpu.cuh"

namespace ft {

// By `lanes` threads, at least 16 of them.
template <class T>
FT_INLINE void copy_run(const T* staged, T* target, int length, int lane, int lanes) {
  constexpr int kVector = 16 / sizeof(T);
  const int head = lesser(length, (kVector - misalignment<kVector>(target)) % kVector);
  const int tail = head + (length - head) / kVector * kVector;
  FT_UNROLL_BY_4
  for (int i = head + lane * kVector; i < tail; i += lanes * kVector) {
    *reinterpret_cast<Pack<T, kVector>*>(target + i) = load_pack<kVector>(staged + i);
  }
  const int single = lane < head ? lane : tail + lane - head;
  if (single < length) target[single] = staged[single];
}

// By the whole block: `rows` runs of `length` elements.
template <class T>
FT_INLINE void copy_out(const T* staged, int pitch, T* target, int row_stride, int rows, int length) {
  if (pitch == length && row_stride == length) {
    copy_run(staged, target, rows * length, thread_index(), block_threads());
    return;
  }
  for (int row = thread_index() / 32; row < rows; row += block_threads() / 32) {
    copy_run(staged + row * pitch, target + static_cast<i64>(row) * row_stride, length, thread_index() % 32,
             32);
  }
}

}  // namespace ft
