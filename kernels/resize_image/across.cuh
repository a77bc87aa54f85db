// The pass of resize_image along the rows. A block copies the bytes under its tile to shared memory, as they
// lie. A thread then goes down a column of pixels of kPixel bytes, four rows and four taps at a time.
//
// kQuads is the number of such fours of taps, or 0 where only p.quads tells. With kStacked the target is the
// workspace, in the form that down_stacked.cuh reads.
#pragma once

#include "kernels/resize_image/words.cuh"

namespace ft {

struct AcrossPass {
  ByteLines from;
  ByteLines to;
  Divisor planes;  // in an image
  Divisor tiles_x;
  Divisor tiles_y;
  Divisor tile_w;
  Divisor pieces;  // of 16 bytes, in a row of shared memory
  int tile_h;      // a multiple of 4
  int thread_h;    // likewise: the rows that a thread takes
  // It is the source's row stride modulo 16, so that a byte has the same alignment in both memories.
  int pitch;
  int columns;
  int quads;
  int firsts;   // offsets in the constants
  int weights;  // Quad[quads][columns]
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"
#include "kernels/common/pair.cuh"

namespace ft {

// `start` is the offset of the first row's first byte, which lands `lead` bytes into shared memory. Only a
// tile at either end of the source has to copy carefully.
template <bool kCarefully>
FT_INLINE void stage(const AcrossPass& p, const unsigned char* source, i64 start, int lead, int rows) {
  const unsigned char* corner = source + (start - lead);
  const int gap = static_cast<int>(p.from.row_stride) - p.pitch;
  FT_NO_UNROLL
  for (int i = thread_index(); i < rows * p.pieces.value; i += block_threads()) {
    int row = i;
    const int piece = p.pieces.divmod(row);
    const int place = ((row * p.pitch + lead) & -16) + 16 * piece;
    const unsigned char* from = stepped(corner + static_cast<unsigned>(place), row, gap);
    if (!kCarefully || p.from.holds(from - source, 16)) {
      copy_async<16>(shared_memory() + place, from, true);
      continue;
    }
    FT_NO_UNROLL
    for (int k = 0; k < 16; ++k)
      shared_memory()[place + k] = p.from.holds(from - source + k, 1) ? static_cast<char>(from[k]) : char{0};
  }
}

// One channel of four interleaved pixels.
FT_INLINE unsigned channel_of(const unsigned (&words)[kPixel], int channel) {
  unsigned result = words[0];
  FT_UNROLL
  for (int word = 1; word < kPixel; ++word) {
    unsigned which = 0;
    FT_UNROLL
    for (int pixel = 0; pixel < 4; ++pixel) {
      const int at = pixel * kPixel + channel;
      which |= (at / 4 == word ? 4 + at % 4 : word == 1 ? at % 4 : pixel) << 4 * pixel;
    }
    result = pick_bytes(result, words[word], which);
  }
  return result;
}

// A column's weights, and its first tap in four rows of shared memory. Rows four apart are aligned alike.
class Column {
 public:
  FT_INLINE Column(const AcrossPass& p, const Quad* weights, int place) : p_{p}, weights_{weights} {
    FT_UNROLL
    for (int q = 0; q < kQuads; ++q) held_[q] = weights[q * p.columns];
    FT_UNROLL
    for (int r = 0; r < 4; ++r) {
      places_[r] = (place + r * p.pitch) & -4;
      shifts_[r] = 8 * (place + r * p.pitch);
    }
  }

  // Of the four rows that are `down` bytes further on.
  FT_INLINE void sum(int down, unsigned (&totals)[4][kPixel]) const {
    unsigned carried[4];
    unsigned sums[4][kPixel][3];
    FT_UNROLL
    for (int r = 0; r < 4; ++r) {
      carried[r] = word_at(places_[r] + down);
      FT_UNROLL
      for (int i = 0; i < 3 * kPixel; ++i) sums[r][i / 3][i % 3] = i % 3 == 0 ? kHalfWeight : 0;
    }
    FT_UNROLL
    for (int q = 0; q < kQuads; ++q) add(held_[q], down + 4 * kPixel * q, carried, sums);
    FT_UNROLL_BY_4
    for (int q = 0; kQuads == 0 && q < p_.quads; ++q)
      add(*stepped(weights_, q, p_.columns * static_cast<int>(sizeof(Quad))), down + 4 * kPixel * q, carried,
          sums);
    FT_UNROLL
    for (int i = 0; i < 4 * kPixel; ++i)
      totals[i / kPixel][i % kPixel] = total_of(sums[i / kPixel][i % kPixel]);
  }

 private:
  static FT_INLINE unsigned word_at(int place) {
    return *reinterpret_cast<const unsigned*>(shared_memory() + place);
  }

  FT_INLINE void add(const Quad quad, int offset, unsigned (&carried)[4],
                     unsigned (&sums)[4][kPixel][3]) const {
    FT_UNROLL
    for (int r = 0; r < 4; ++r) {
      unsigned words[kPixel];
      FT_UNROLL
      for (int k = 0; k < kPixel; ++k) {
        const unsigned next = word_at(places_[r] + offset + 4 * (k + 1));
        words[k] = word_from(carried[r], next, shifts_[r]);
        carried[r] = next;
      }
      FT_UNROLL
      for (int c = 0; c < kPixel; ++c) {
        const unsigned taps = channel_of(words, c);
        FT_UNROLL
        for (int d = 0; d < 3; ++d) sums[r][c][d] = dot4(taps, quad.digits[d], sums[r][c][d]);
      }
    }
  }

  const AcrossPass& p_;
  const Quad* weights_;
  Quad held_[greater(kQuads, 1)];
  int places_[4];
  unsigned shifts_[4];
};

// `first` is in the first of the rows, of which `count` are in the image.
FT_INLINE void store_pixels(const unsigned char* first, int row_stride, int count,
                            const unsigned (&totals)[4][kPixel]) {
  FT_UNROLL
  for (int r = 0; r < (kStacked ? 1 : 4); ++r) {
    if (r > 0 && r >= count) return;
    auto* const pixel = const_cast<unsigned char*>(r == 0 ? first : stepped(first, r, row_stride));
    FT_UNROLL
    for (int c = 0; c < kPixel; ++c) {
      if constexpr (kStacked) {
        reinterpret_cast<unsigned*>(pixel)[c] =
            to_bytes(totals[0][c], totals[1][c], to_bytes(totals[2][c], totals[3][c]));
      } else {
        pixel[c] = static_cast<unsigned char>(to_byte(static_cast<int>(totals[r][c])));
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(256, kPixel == 1 ? 4 : 3)
    resize_image_across(const unsigned char* __restrict__ source, const char* __restrict__ tables,
                        unsigned char* __restrict__ target, const AcrossPass p) {
  int image = block_index();
  const int left = p.tiles_x.divmod(image) * p.tile_w.value;
  const int top = p.tiles_y.divmod(image) * p.tile_h;
  const int plane = p.planes.divmod(image);
  const int rows = lesser(p.tile_h, p.from.height - top);
  const int* firsts = reinterpret_cast<const int*>(tables + p.firsts);
  const int origin = firsts[left];
  const i64 start = p.from.offset(image, plane, top) + origin * kPixel;
  const int lead = misalignment<16>(source + start);
  if (p.from.holds(start - 16, (rows - 1) * p.from.row_stride + 16 * (p.pieces.value + 1))) {
    stage<false>(p, source, start, lead, rows);
  } else {
    stage<true>(p, source, start, lead, rows);
  }
  wait_for_copies();
  __syncthreads();

  target += p.to.offset(image, plane, top);
  const auto row_stride = static_cast<int>(p.to.row_stride);
  FT_NO_UNROLL
  for (int item = thread_index();; item += block_threads()) {
    int y = item;
    const int x = left + p.tile_w.divmod(y);
    y *= p.thread_h;
    if (y >= rows) return;
    if (x >= p.columns) continue;
    const Column column{p, reinterpret_cast<const Quad*>(tables + p.weights) + x,
                        y * p.pitch + lead + (firsts[x] - origin) * kPixel};
    const unsigned char* first = stepped(target + (kStacked ? 4 : 1) * kPixel * x, y, row_stride);
    FT_NO_UNROLL
    for (int row = 0; row < lesser(p.thread_h, rows - y); row += 4) {
      unsigned totals[4][kPixel];
      column.sum(row * p.pitch, totals);
      store_pixels(stepped(first, row, row_stride), row_stride, rows - y - row, totals);
    }
  }
}

}  // namespace ft

#endif
