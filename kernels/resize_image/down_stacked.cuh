// The pass of resize_image down the columns, after that along the rows. That leaves its image stacked: a word
// holds four rows of one column, and so four taps.
//
// A warp goes down a strip of 32 * kColumns bytes, kRows rows at a step. A lane takes every 32nd byte, so
// that its stores need no alignment; or with kAdjacent, an aligned word. kQuads is the number of words under
// an output, or 0 where only p.quads tells.
#pragma once

#include "kernels/resize_image/words.cuh"

namespace ft {

struct StackedPass {
  ByteLines from;  // four of its rows lie in the memory of four plain ones
  ByteLines to;
  Divisor planes;  // in an image
  Divisor blocks;  // in a plane
  Divisor warps;   // in a row
  int quads;
  int rows;  // of a strip; a multiple of kRows
  int unused;
  int firsts;   // offsets in the constants. Each first is a multiple of 4
  int weights;  // Quad[rows][quads]
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"

namespace ft {

// `corner` is the lane's first word in the top row, and `target` its first byte in the first of `count` rows.
FT_INLINE void make_rows(const StackedPass& p, const unsigned* corner, const int (&firsts)[kRows],
                         const Quad* weights, unsigned char* target, int count, int bytes_left) {
  const int quads = kQuads > 0 ? kQuads : p.quads;
  unsigned sums[kRows][kColumns][3];
  FT_UNROLL
  for (int i = 0; i < kRows * kColumns * 3; ++i)
    sums[i / 3 / kColumns][i / 3 % kColumns][i % 3] = i % 3 == 0 ? kHalfWeight : 0;
  for (int q = 0; q < quads; ++q) {
    FT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Quad quad = weights[r * quads + q];
      const unsigned* line = stepped(corner, firsts[r] + 4 * q, static_cast<int>(p.from.row_stride));
      const Pack<unsigned, 4> words = kAdjacent ? load_pack<4>(line) : Pack<unsigned, 4>{};
      FT_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        const unsigned taps = kAdjacent ? words.words[c % 4] : line[32 * c];
        FT_UNROLL
        for (int d = 0; d < 3; ++d) sums[r][c][d] = dot4(taps, quad.digits[d], sums[r][c][d]);
      }
    }
  }
  FT_UNROLL
  for (int r = 0; r < kRows; ++r) {
    auto* const row = const_cast<unsigned char*>(stepped(target, r, static_cast<int>(p.to.row_stride)));
    if constexpr (kAdjacent) {
      const auto total = [&](int c) { return total_of(sums[r][c]); };
      const unsigned word = to_bytes(total(0), total(1), to_bytes(total(2), total(3)));
      if (r < count) *reinterpret_cast<unsigned*>(row) = word;
    }
    FT_UNROLL
    for (int c = 0; c < kColumns && !kAdjacent; ++c) {
      const unsigned byte = to_bytes(total_of(sums[r][c]), 0);
      if (r < count && 32 * c < bytes_left) row[32 * c] = static_cast<unsigned char>(byte);
    }
  }
}

constexpr int kUnrolled = kRows * (kQuads > 0 ? kQuads : 4);
constexpr int kMinBlocks = kUnrolled > 8 ? 2 : kUnrolled > 4 ? 3 : 4;

extern "C" __global__ void __launch_bounds__(256, kMinBlocks)
    resize_image_down_stacked(const unsigned char* __restrict__ source, const char* __restrict__ tables,
                              unsigned char* __restrict__ target, const StackedPass p) {
  int image = block_index();
  int top = (p.blocks.divmod(image) * block_threads() + thread_index()) >> 5;
  const int plane = p.planes.divmod(image);
  const int column = p.warps.divmod(top) * 32 * kColumns + (thread_index() & 31) * (kAdjacent ? 4 : 1);
  top *= p.rows;
  if (top >= p.to.height || column >= p.to.row_bytes) return;

  // The tables go on for a step past a multiple of kRows rows, and the workspace for a strip past its end.
  const auto* corner = reinterpret_cast<const unsigned*>(source + p.from.offset(image, plane, 0)) + column;
  const auto* starts = reinterpret_cast<const int*>(tables + p.firsts) + top;
  const Quad* weights = reinterpret_cast<const Quad*>(tables + p.weights) + top * p.quads;
  target += p.to.offset(image, plane, top) + column;
  Pack<int, kRows> next = load_pack<kRows>(starts);
  FT_NO_UNROLL
  for (int left = lesser(p.rows, p.to.height - top); left > 0; left -= kRows) {
    const Pack<int, kRows> firsts = next;
    next = load_pack<kRows>(starts += kRows);
    make_rows(p, corner, firsts.words, weights, target, left, p.to.row_bytes - column);
    weights += kRows * (kQuads > 0 ? kQuads : p.quads);
    target += kRows * p.to.row_stride;
  }
}

}  // namespace ft

#endif
