// filtered_lrelu in each direction on the ordinary arithmetic units, with any strides.
//
// A block takes a tile of one plane's output. It stages the tile's input in shared memory, and makes the
// middle image there. A separable filter takes a pass for each axis, and a 2-D one takes one. In each pass a
// thread makes small patches in registers. No weight is padding, so this is also the kernel that repairs a
// plane in which tensor_core.cuh met an infinity or a NaN; a block then takes the whole plane.
//
// Constants: those of operands.cuh and of passes.cuh; kMostWidth and kPatchHeight; kStateWords, whether four
// bytes of the state can move as one; and kRepair.
#pragma once

#include "kernels/filtered_lrelu/passes.cuh"

namespace ft {

// Patches of the middle image, and of the result of the down step's first pass, are this wide.
constexpr int kPatchWidth = 4;
constexpr int kMiddlePatchHeight = 8;

struct LreluTiling : LreluPasses {
  int most_width;    // of a tile
  int patch_height;  // in the down step

  // So that the lanes of a warp read different banks.
  [[nodiscard]] constexpr int output_patch_width() const {
    return down_x.down == 1 ? 4 : down_x.down == 2 ? 2 : 3;
  }

  // A tile records the state of the samples that none of its outputs read, too.
  [[nodiscard]] constexpr int middle_width(int outputs) const {
    return rounded_up(greater(down_x.span(outputs), down_x.down * outputs), kPatchWidth);
  }
  [[nodiscard]] constexpr int middle_height(int outputs) const {
    return rounded_up(greater(down_y.span(outputs), down_y.down * outputs), kMiddlePatchHeight);
  }
  [[nodiscard]] constexpr int middle_pitch() const {
    return middle_width(rounded_up(most_width, output_patch_width()));
  }
  [[nodiscard]] constexpr int input_pitch() const {
    return rounded_up(up_x.span(middle_width(most_width)), 4);
  }
};

struct LreluTiledParams {
  LreluParams common;
  Divisor channels;
  Divisor parts;  // blocks to a plane
  Divisor tiles_x;
  Divisor middle_patches;  // across a tile
  Divisor output_patches;
  int tiles;  // of a plane
  int tile_width;
  int tile_height;
  int second_buffer;   // where it starts, in sums
  int sums_per_plane;  // in the workspace
  int channels_first;  // whether neighbouring blocks take neighbouring channels
  int unused;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/non_finite.cuh"
#include "kernels/common/warp.cuh"

namespace ft {

constexpr LreluTiling tiling() { return {passes(), kMostWidth, kPatchHeight}; }

constexpr int kInputPitch = tiling().input_pitch();
constexpr int kMiddlePitch = tiling().middle_pitch();

// One pass, as a thread sees it: kHeight rows of kWidth targets.
template <bool kUpward, bool kAlongX, bool kAlongY, int kWidth, int kHeight, int kPitch>
struct Patch {
  static constexpr FirPass x() { return !kAlongX ? FirPass{} : kUpward ? tiling().up_x : tiling().down_x; }
  static constexpr FirPass y() { return !kAlongY ? FirPass{} : kUpward ? tiling().up_y : tiling().down_y; }

  // Rows go by their phase, so that few of a 2-D filter's weights are in registers at a time.
  FT_INLINE Patch(const Sum* source, const Sum* weights, int top, int left) {
    constexpr int kStep = kWidth * x().down / x().up;
    constexpr int kAligned = kStep % kVector == 0 ? kVector : kStep % 2 == 0 ? 2 : 1;
    constexpr int kColumns = rounded_up(x().span(kWidth), kAligned);
    source += top / kHeight * (kHeight * y().down / y().up * kPitch) + left / kWidth * kStep;
    FT_UNROLL
    for (int phase = 0; phase < y().down; ++phase) {
      FT_UNROLL
      for (int row = phase; row < y().span(kHeight); row += y().down) {
        Sum values[kColumns];
        FT_UNROLL
        for (int i = 0; i < kColumns; i += kAligned)
          load_run<kAligned>(source + row * kPitch + i, values + i);
        FT_UNROLL
        for (int target = 0; target < kHeight; ++target) {
          if (within(y().tap(row, target), y().taps))
            add_row<kWidth>(x(), values, weights, y().tap(row, target) * x().taps, sums[target]);
        }
      }
    }
  }

  FT_INLINE void store(Sum* target, int top, int left) const {
    FT_UNROLL
    for (int row = 0; row < kHeight; ++row)
      store_run<kVector, kWidth>(target + (top + row) * kMiddlePitch + left, sums[row], kWidth);
  }

  Sum sums[kHeight][kWidth] = {};
};

// Calls `visit(top, left)` for this thread's patches of an image, and then waits for the block.
template <int kWidth, int kHeight, class Visit>
FT_INLINE void for_patches(const Divisor& across, int height, int width, Visit visit) {
  const int count = divide_up(height, kHeight) * across.value;
  FT_NO_UNROLL
  for (int patch = thread_index(); patch < count; patch += kThreads) {
    int row = patch;
    const int left = across.divmod(row) * kWidth;
    if (left < width) visit(row * kHeight, left);
  }
  __syncthreads();
}

// The state of four rows and four columns of the middle image, a byte for each column.
struct StateWord {
  FT_INLINE StateWord(StateByte* plane, const StridedView& view, int top, int left)
      : inside{within(top >> 2, static_cast<int>(view.sizes[2])) &&
               within(left, static_cast<int>(view.sizes[3]))},
        address{plane + (inside ? view.offset<int>(0, 0, top >> 2, left) : 0)},
        stride{static_cast<int>(view.strides[3])} {}

  [[nodiscard]] FT_INLINE unsigned load() const {
    if (!inside) return 0;
    if (kStateWords) return *reinterpret_cast<const unsigned*>(address);
    unsigned bits = 0;
    for (int i = 0; i < 4; ++i) bits |= static_cast<unsigned>(address[i * stride]) << 8 * i;
    return bits;
  }

  FT_INLINE void store(unsigned bits) const {
    if (!inside) return;
    if (kStateWords) *reinterpret_cast<unsigned*>(address) = bits;
    for (int i = 0; i < 4 && !kStateWords; ++i) address[i * stride] = static_cast<StateByte>(bits >> 8 * i);
  }

  bool inside;
  StateByte* address;
  int stride;
};

class TileMaker {
 public:
  FT_INLINE TileMaker(const LreluTiledParams& p, Sum* shared)
      : p_{p},
        up_weights_{shared},
        down_weights_{up_weights_ + kDownWeightsStart},
        first_{down_weights_ + rounded_up(kDownWeights, 4)},
        second_{first_ + p.second_buffer} {}

  // Gives the sum of this thread's outputs.
  FT_INLINE Sum make(int tile, const T* input, Sum bias, StateByte* state, T* output) const {
    const int column = p_.tiles_x.divmod(tile);
    const TileSpan x{p_.common.x, tiling().up_x, tiling().down_x, column, p_.tile_width};
    const TileSpan y{p_.common.y, tiling().up_y, tiling().down_y, tile, p_.tile_height};
    const int width = tiling().middle_width(x.count);
    const int height = tiling().middle_height(y.count);
    const int rows = rounded_up(tiling().up_y.span(height), 2);
    stage_input(input, bias, x, y, rows, kUpFull ? second_ : first_);
    if constexpr (!kUpFull) {
      for_patches<kPatchWidth, 2>(p_.middle_patches, rows, width, [&](int top, int left) {
        Patch<true, true, false, kPatchWidth, 2, kInputPitch>{first_, up_weights_, top, left}.store(
            second_, top, left);
      });
    }
    for_patches<kPatchWidth, kMiddlePatchHeight>(
        p_.middle_patches, height, width, [&](int top, int left) { make_middle(state, x, y, top, left); });
    if constexpr (!kDownFull) {
      for_patches<kPatchWidth, kPatchHeight>(p_.middle_patches, y.count, width, [&](int top, int left) {
        Patch<false, false, true, kPatchWidth, kPatchHeight, kMiddlePitch>{first_, down_weights_, top, left}
            .store(second_, top, left);
      });
    }
    return make_output(output, x, y);
  }

 private:
  FT_INLINE void stage_input(const T* input, Sum bias, const TileSpan& x, const TileSpan& y, int rows,
                             Sum* target) const {
    constexpr int kInFlight = 8;
    FT_NO_UNROLL
    for (int first = thread_index(); first < rows * kInputPitch; first += kInFlight * kThreads) {
      Sum values[kInFlight] = {};
      FT_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        const auto place = static_cast<unsigned>(first + i * kThreads);
        const int row = static_cast<int>(place / kInputPitch);
        const int column = x.input + static_cast<int>(place % kInputPitch);
        if (row < rows && within(y.input + row, static_cast<int>(p_.common.y.input)) &&
            within(column, static_cast<int>(p_.common.x.input)))
          values[i] = widen(input[p_.common.input.offset<int>(0, 0, y.input + row, column)]) + bias;
      }
      FT_UNROLL
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i * kThreads < rows * kInputPitch) target[first + i * kThreads] = values[i];
      }
    }
    __syncthreads();
  }

  FT_INLINE void make_middle(StateByte* state, const TileSpan& x, const TileSpan& y, int top,
                             int left) const {
    const auto word = [&](int i) {
      return StateWord{state, p_.common.state, y.middle + top + 4 * i, x.middle + left};
    };
    unsigned bits[2] = {kReadsState ? word(0).load() : 0, kReadsState ? word(1).load() : 0};
    Patch<true, kUpFull, true, kPatchWidth, kMiddlePatchHeight, kUpFull ? kInputPitch : kMiddlePitch> patch{
        second_, up_weights_, top, left};
    FT_UNROLL
    for (int i = 0; i < kMiddlePatchHeight * kPatchWidth; ++i) {
      const int row = i / kPatchWidth;
      const int place = 8 * (i % kPatchWidth) + 2 * (row % 4);
      Sum& value = patch.sums[row][i % kPatchWidth];
      value = through_gate(p_.common.gates, value, bits[row / 4], place);
    }
    patch.store(first_, top, left);
    FT_UNROLL
    for (int i = 0; i < 2; ++i) {
      if (kWritesState && top + 4 * i < y.recorded && left < x.recorded) word(i).store(bits[i]);
    }
  }

  FT_INLINE Sum make_output(T* output, const TileSpan& x, const TileSpan& y) const {
    constexpr int kWidth = tiling().output_patch_width();
    Sum total = 0;
    for_patches<kWidth, kPatchHeight>(p_.output_patches, y.count, x.count, [&](int top, int left) {
      const Patch<false, true, kDownFull, kWidth, kPatchHeight, kMiddlePitch> patch{
          kDownFull ? first_ : second_, down_weights_, top, left};
      T* corner = output + p_.common.output.offset<int>(0, 0, y.output + top, x.output + left);
      FT_UNROLL
      for (int i = 0; i < kPatchHeight * kWidth; ++i) {
        if (top + i / kWidth >= y.count || left + i % kWidth >= x.count) continue;
        corner[p_.common.output.offset<int>(0, 0, i / kWidth, i % kWidth)] =
            narrow<T>(patch.sums[i / kWidth][i % kWidth]);
        total += patch.sums[i / kWidth][i % kWidth];
      }
    });
    return total;
  }

  const LreluTiledParams& p_;
  Sum* up_weights_;
  Sum* down_weights_;
  Sum* first_;  // the middle image; before that, a separable filter's input
  Sum* second_;
};

// Its name is the operator's, and then _tiled.
extern "C" __global__ void __launch_bounds__(kThreads, (sizeof(Sum) == 8       ? 256
                                                        : kUpFull || kDownFull ? 512
                                                                               : 768) /
                                                           kThreads)
    FT_KERNEL_NAME(const T* __restrict__ input,              // [N, C, H, W]
                   const UpTap* __restrict__ up_filter,      // optional
                   const DownTap* __restrict__ down_filter,  // optional
                   const Bias* __restrict__ bias,            // [C], optional
                   StateByte* __restrict__ state,            // read, written or absent
                   T* __restrict__ output,                   // [N, C, h, w]
                   Sum* __restrict__ partials,               // [N, C, sums_per_plane]
                   const LreluTiledParams p) {
  int sample = block_index();
  int channel = p.channels_first != 0 ? p.channels.divmod(sample) : 0;
  const int part = p.parts.divmod(sample);
  if (p.channels_first == 0) channel = p.channels.divmod(sample);
  const i64 first_sum = (static_cast<i64>(sample) * p.channels.value + channel) * p.sums_per_plane;
  if constexpr (kRepair) {
    bool spoilt = false;
    for (int i = thread_index() % 32; i < p.sums_per_plane; i += 32)
      spoilt |= !is_finite(partials[first_sum + i]);
    if (!in_any_lane(spoilt)) return;
  }

  const auto plane = [&](const StridedView& view) { return view.offset<i64>(sample, channel, 0, 0); };
  Sum* shared = reinterpret_cast<Sum*>(shared_memory());
  const TileMaker maker{p, shared};
  stage_weights(p.common, up_filter, down_filter, shared);
  Sum total[1] = {};
  FT_NO_UNROLL
  for (int tile = part; tile < (kRepair ? p.tiles : part + 1); ++tile) {
    total[0] += maker.make(tile, input + plane(p.common.input), bias_of(bias, channel),
                           state + plane(p.common.state), output + plane(p.common.output));
  }
  if constexpr (kSumsOutput) {
    sum_over_block(total, shared);
    for (int i = thread_index(); i < (kRepair ? p.sums_per_plane : 1); i += kThreads)
      partials[first_sum + part + i] = i == 0 ? total[0] : 0;
  }
}

}  // namespace ft

#endif
