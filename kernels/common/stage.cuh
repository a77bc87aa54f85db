// Copies a window of planar rows into shared memory, with zeros where it leaves the plane; and a tile of
// outputs back.
//
// Copies are asynchronous, so the whole window is in flight at once, and take kChunk elements each. The
// window starts at a multiple of kChunk.
//
// A copy is at least 4 bytes, which 16-bit rows of odd length are not aligned to. With kShifted, a row
// whose address is odd is copied from one element earlier: it lies one element further right in shared
// memory, and readers shift it back.
#pragma once

#include "kernels/common/views.cuh"

namespace ft {

// How a block copies a window of some planes into shared memory.
struct Staging {
  Divisor chunks;  // copies along one row
  Divisor groups;  // threads that share a column of chunks, each taking every groups-th row
  Divisor rows;    // per plane
  int pitch;       // elements from one row to the next; a multiple of 16 bytes
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"

namespace ft {

// The words at either end of a shifted row that hold one element of it. Such words are left out of the
// asynchronous copy, which would read the other half too.
template <class T>
FT_INLINE void stage_row_ends(const T* planes, int plane_count, const PlanarView& view, int x0, int y0,
                              const Staging& s, T* staged) {
  for (int item = thread_index(); item < plane_count * s.rows.value * 2; item += block_threads()) {
    int plane = item / 2;
    const int y = y0 + s.rows.divmod(plane);
    const T* row = planes + plane * view.plane_stride + static_cast<i64>(y) * view.row_stride;
    const bool right = item % 2 == 1;
    const int x = right ? view.width - 1 : 0;
    const int place = x - x0 + misalignment<2>(row);
    if (place % 2 == (right ? 0 : 1) && within(place, s.chunks.value * 2)) {
      const unsigned bits = load_pack<1>(row + x, within(y, view.height)).words[0].bits;
      reinterpret_cast<unsigned*>(staged + item / 2 * s.pitch)[place / 2] = right ? bits : bits << 16;
    }
  }
}

// Starts the copies; the caller waits for them and then meets at a barrier.
template <int kChunk, bool kShifted, class T>
FT_INLINE void stage_window(const T* planes, int plane_count, const PlanarView& view, int x0, int y0,
                            const Staging& s, T* staged) {
  const int stride = s.groups.value;  // even with kShifted, so that a thread's rows are all shifted or none
  for (int item = thread_index(); item < plane_count * stride * s.chunks.value; item += block_threads()) {
    int plane = item;
    const int column = s.chunks.divmod(plane) * kChunk;
    const int first_row = s.groups.divmod(plane);
    const T* from = planes + plane * view.plane_stride + static_cast<i64>(y0 + first_row) * view.row_stride;
    const int x = x0 + column - (kShifted ? misalignment<2>(from) : 0);
    if (kShifted && (x == -1 || x == view.width - 1)) continue;
    from += x;
    T* to = staged + (plane * s.rows.value + first_row) * s.pitch + column;
    const int height = within(x, view.width) ? view.height : 0;
    const i64 step = static_cast<i64>(stride) * view.row_stride;
    // With a count, the unrolled copies have no branches between them; after each, the first copy is slow.
    int count = s.rows.value - first_row + stride - 1;
    s.groups.divmod(count);
    FT_UNROLL_BY_4
    for (int y = y0 + first_row; count > 0; --count, y += stride) {
      copy_async<kChunk * sizeof(T)>(to, from, within(y, height));
      from += step;
      to += stride * s.pitch;
    }
  }
  if constexpr (kShifted) stage_row_ends(planes, plane_count, view, x0, y0, s, staged);
}

// Reads kCount elements of a staged row from an aligned place, and undoes the row's `shift` (0 or 1).
template <int kCount, bool kShifted, class T, int kRead>
FT_INLINE void read_staged(const T* staged, int shift, Pack<T, kRead>* packs) {
  constexpr int kPacks = divide_up(kCount, kRead);
  constexpr bool kFunnel = kShifted && kRead > 1;
  FT_UNROLL
  for (int v = 0; v < kPacks; ++v) packs[v] = load_pack<kRead>(staged + v * kRead + (kFunnel ? 0 : shift));
  if constexpr (kFunnel) {
    constexpr int kWords = kRead / 2;
    FT_UNROLL
    for (int w = 0; w < divide_up(kCount, 2); ++w) {
      unsigned& word = packs[w / kWords].words[w % kWords];
      const unsigned next = w + 1 < kPacks * kWords ? packs[(w + 1) / kWords].words[(w + 1) % kWords]
                                                    : reinterpret_cast<const unsigned*>(staged)[w + 1];
      word = __funnelshift_r(word, next, 16 * shift);
    }
  }
}

// Writes a staged tile to rows that are not aligned, with 16-byte stores all the same. The tile lies in
// shared memory exactly as misaligned as its place in global memory. So each run is a few single elements,
// then whole vectors, then a few single elements.
//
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

#endif
