// A blur with a long separable filter on planar rows, as products with the filter's Toeplitz matrix on the
// tensor cores.
//
// A warp makes a strip of 16 rows, 16 columns at a step, and a block's kWarps strips lie below each other.
// The block copies the columns into a ring in shared memory, some steps ahead and kChunk elements at a time.
// A warp filters them downwards. The result lies in its lanes as the factor of the next product, which adds
// it to the kGroups squares of outputs that it reaches. Both passes have the same matrix, whose first tap is
// on input `lead`.
//
// Of 16 inputs along the filtered axis, lane 4g + t holds 4t to 4t + 3; and of 16 along the other, 2g and
// 2g + 1. A product gives the same with the two axes exchanged.
//
// The matrix's zeros would spread an infinity or a NaN, so a warp that sees one makes its strip again, tap by
// tap. kStore is the elements of one store: 1 or 2.
#pragma once

#include "kernels/common/tf32.cuh"
#include "kernels/common/views.cuh"

namespace ft {

constexpr int kSquare = 16;
constexpr int kRingSteps = 3;

// The elements of four staged rows, with the padding that starts the next four in other banks.
constexpr int quad_pitch(int element_bytes) { return 4 * kSquare + 32 / element_bytes; }

struct ToeplitzParams {
  PlanarView input;
  PlanarView output;
  double gain;
  int first_x;  // the input under the matrix's first column, for the first output
  int first_y;
  int lead;
  Divisor tiles_y;
  Divisor tiles_x;
  int squares;     // of a strip
  int row_values;  // of shared memory, for each warp that goes tap by tap
  unsigned tf32_mask;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/non_finite.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/upfirdn2d/patch.cuh"

namespace ft {

constexpr int kQuadPitch = quad_pitch(sizeof(T));
constexpr int kRows = (kWarps + kGroups - 1) * kSquare;

// Product j of a group takes a lane's inputs j and j + 2.
using Matrix = Parts<4>[kGroups][2];
using Square = float[2][4];

FT_INLINE int lane_four() { return thread_index() % 4 * 4; }
FT_INLINE int lane_two() { return thread_index() % 32 / 4 * 2; }
constexpr int staged_at(int row, int column) { return row / 4 * kQuadPitch + row % 4 * kSquare + column; }

FT_INLINE void make_matrix(const Tap* filter, int lead, Matrix& matrix) {
  FT_UNROLL
  for (int i = 0; i < kGroups * 8; ++i) {
    const int input = i / 8 * kSquare + lane_four() + i / 4 % 2 + (i & 2);
    const int tap = input - lead - (lane_two() + i % 2);
    matrix[i / 8][i / 4 % 2].set_rounded(i % 4, within(tap, kTapsX) ? weight_at(filter, tap, 1) : 0);
  }
}

// The inputs from column `x` to before `end`, and from row `y` down, a step at a time.
class Ring {
 public:
  FT_INLINE Ring(const PlanarView& view, const T* plane, int x, int end, int y)
      : view_{view}, x_{x + own_column()}, y_{y + own_row()}, end_{end} {
    next_ = plane + static_cast<i64>(y_) * view.row_stride + x_;
    FT_UNROLL
    for (int i = 1; i < kRingSteps; ++i) fetch();
  }

  // The whole block calls it.
  FT_INLINE const T* take() {
    wait_for_copy_groups<kRingSteps - 2>();
    __syncthreads();
    fetch();
    return reinterpret_cast<const T*>(shared_memory()) + slot_;
  }

 private:
  static constexpr int kRowsApart = kWarps * 32 * kChunk / kSquare;
  static constexpr int kCopies = divide_up(kRows, kRowsApart);
  static constexpr int kSlot = staged_at(kRows, 0);

  static FT_INLINE int own_row() { return static_cast<int>(threadIdx.x * kChunk / kSquare); }
  static FT_INLINE int own_column() { return static_cast<int>(threadIdx.x * kChunk % kSquare); }

  FT_INLINE void fetch() {
    T* staged = reinterpret_cast<T*>(shared_memory()) + slot_ + staged_at(own_row(), own_column());
    const int height = within(x_, end_) ? view_.height : 0;
    FT_UNROLL
    for (int i = 0; i < kCopies; ++i) {
      if ((i + 1) * kRowsApart > kRows && own_row() + i * kRowsApart >= kRows) break;
      copy_async<kChunk * sizeof(T)>(staged + staged_at(i * kRowsApart, 0),
                                     stepped(next_, view_.row_stride, i * kRowsApart * sizeof(T)),
                                     within(y_ + i * kRowsApart, height));
    }
    end_copy_group();
    next_ += kSquare;
    x_ += kSquare;
    slot_ = slot_ == (kRingSteps - 1) * kSlot ? 0 : slot_ + kSlot;
  }

  const PlanarView& view_;
  const T* next_;
  int x_, y_, end_;
  int slot_ = 0;  // the next to fill, and so the oldest
};

// `staged` is the lane's first input.
FT_INLINE void filter_down(const Matrix& matrix, const T* staged, unsigned mask, Square& sums) {
  Square corrections = {};
  FT_UNROLL
  for (int i = 0; i < 2 * kGroups; ++i) {
    const Parts<4>& weights = matrix[i / 2][i % 2];
    const Pack<T, 2> upper = load_pack<2>(staged + staged_at(i / 2 * kSquare + i % 2, 0));
    const Pack<T, 2> lower = load_pack<2>(staged + staged_at(i / 2 * kSquare + i % 2 + 2, 0));
    FT_UNROLL
    for (int column = 0; column < 2; ++column) {
      const float values[2] = {element_of(&upper, column), element_of(&lower, column)};
      if constexpr (sizeof(T) == 2) {  // these have no low part
        multiply_add_tf32(weights.low, values, corrections[column]);
        multiply_add_tf32(weights.high, values, sums[column]);
      } else {
        multiply_add(weights, Parts<2>::of(values, mask), sums[column], corrections[column]);
      }
    }
  }
  FT_UNROLL
  for (int i = 0; i < 8; ++i) sums[i / 4][i % 4] += corrections[i / 4][i % 4];
}

// open[group] is the square that the step's columns reach through that group of the matrix.
FT_INLINE void add_across(const Matrix& matrix, const Square& filtered, unsigned mask,
                          Square (&open)[kGroups]) {
  FT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const Parts<2> parts = Parts<2>::of(filtered[i / 2] + i % 2 * 2, mask);
    FT_UNROLL
    for (int group = kGroups - 1; group >= 0; --group)
      multiply_add(matrix[group][i / 2], parts, open[group][i % 2], open[group][i % 2]);
  }
}

FT_INLINE void advance(Square (&open)[kGroups]) {
  FT_UNROLL
  for (int i = 8 * kGroups - 1; i >= 0; --i)
    open[i / 8][i / 4 % 2][i % 4] = i < 8 ? 0 : open[greater(i / 8 - 1, 0)][i / 4 % 2][i % 4];
}

struct Strip {
  const T* input;  // its plane
  T* output;
  int x, y;  // its first output
  int width;
};

// Tells whether the lane's outputs are finite. The whole block calls it.
FT_INLINE bool make_strip(const ToeplitzParams& p, const Tap* filter, const Strip& strip) {
  // Steps in the padding add nothing.
  const int skipped = lesser(greater(-(p.first_x + strip.x) / kSquare, 0), kGroups - 1);
  const int left = p.first_x + strip.x + skipped * kSquare;
  const int steps = (strip.width + kSquare - 1) / kSquare + kGroups - 1 - skipped;
  const int end = greater(lesser(p.input.width, left + steps * kSquare), 0);
  const int warp_row = thread_index() / 32 * kSquare;
  Ring ring{p.input, strip.input, left, end, p.first_y + strip.y - warp_row};
  Matrix matrix;
  make_matrix(filter, p.lead, matrix);

  Square open[kGroups] = {};
  FiniteCheck<float> check;
  const float gain = static_cast<float>(p.gain);
  const int rows = p.output.height - strip.y - lane_four();
  int x = (skipped - kGroups + 1) * kSquare + lane_two();  // of the oldest square, in the strip
  T* output = strip.output + static_cast<i64>(strip.y + lane_four()) * p.output.row_stride + strip.x + x;
  const auto store = [&] {
    const int count = x >= 0 ? strip.width - x : 0;
    T* line = output;
    FT_UNROLL
    for (int row = 0; row < 4; ++row, line += p.output.row_stride) {
      const float* sums = open[kGroups - 1][row % 2] + row / 2;
      const float pair[2] = {sums[0] * gain, sums[2] * gain};
      check.see<2>(pair);
      if (row < rows) store_run<kStore, 2>(line, pair, count);
    }
    x += kSquare;
    output += kSquare;
  };

  const int own = staged_at(warp_row + lane_four(), lane_two());
  int step = 0;
  FT_NO_UNROLL
  for (; step < steps && left + step * kSquare < p.input.width; ++step) {
    Square filtered = {};
    filter_down(matrix, ring.take() + own, p.tf32_mask, filtered);
    advance(open);
    add_across(matrix, filtered, p.tf32_mask, open);
    store();
  }
  FT_NO_UNROLL
  for (; step < steps; ++step) {
    advance(open);
    store();
  }
  return check.passed();
}

// A row at a time: down the columns into `filtered`, and then across.
FT_INLINE void make_strip_by_taps(const ToeplitzParams& p, const Tap* filter, const Strip& strip,
                                  float* filtered) {
  const int lane = thread_index() % 32;
  FT_NO_UNROLL
  for (int y = strip.y; y < lesser(strip.y + kSquare, p.output.height); ++y) {
    const int top = p.first_y + p.lead + y;
    sync_warp();
    FT_NO_UNROLL
    for (int i = lane; i < strip.width + kTapsX - 1; i += 32) {
      const int x = p.first_x + p.lead + strip.x + i;
      const int taps = within(x, p.input.width) ? lesser(p.input.height - top, kTapsX) : 0;
      float sum = 0;
      FT_UNROLL_BY_4
      for (int k = greater(-top, 0); k < taps; ++k)
        sum +=
            weight_at(filter, k, 1) * widen(strip.input[static_cast<i64>(top + k) * p.input.row_stride + x]);
      filtered[i] = sum;
    }
    sync_warp();
    FT_NO_UNROLL
    for (int i = lane; i < strip.width; i += 32) {
      float sum = 0;
      FT_UNROLL_BY_4
      for (int k = 0; k < kTapsX; ++k) sum += weight_at(filter, k, 1) * filtered[i + k];
      strip.output[static_cast<i64>(y) * p.output.row_stride + strip.x + i] =
          narrow<T>(sum * static_cast<float>(p.gain));
    }
  }
}

extern "C" __global__ void __launch_bounds__(32 * kWarps, kBlocks)
    upfirdn2d_toeplitz(const T* __restrict__ input,     // [N, C, H, W], with contiguous rows
                       const Tap* __restrict__ filter,  // [kTapsX], for both axes
                       T* __restrict__ output,          // [N, C, out H, out W], with contiguous rows
                       const ToeplitzParams p) {
  int plane = block_index();
  const int y = (p.tiles_y.divmod(plane) * kWarps + thread_index() / 32) * kSquare;
  const int x = p.tiles_x.divmod(plane) * p.squares * kSquare;
  const Strip strip{input + p.input.offset(blockIdx.y, plane), output + p.output.offset(blockIdx.y, plane), x,
                    y, lesser(p.squares * kSquare, p.output.width - x)};
  const bool finite = make_strip(p, filter, strip);
  wait_for_copies();
  __syncthreads();
  if (in_any_lane(!finite))
    make_strip_by_taps(p, filter, strip,
                       reinterpret_cast<float*>(shared_memory()) + thread_index() / 32 * p.row_values);
}

}  // namespace ft

#endif
