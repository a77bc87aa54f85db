// How the warp of tensor_core.cuh moves its strip between global and shared memory, a step at a time.
#pragma once

#include "kernels/filtered_lrelu/geometry.cuh"

namespace ft {

// A step makes 16 output rows. A strip is `blocks` blocks of the middle image wide, and its last down / 2
// blocks are also the next strip's first.
struct StripShape {
  int up;
  int down;
  int blocks;
  bool up_full;
  bool down_full;
  int gate;

  [[nodiscard]] constexpr int output_groups() const { return blocks / (down / 2) - 1; }  // of 8 columns
  [[nodiscard]] constexpr int input_groups() const { return blocks / (up / 2) + 1; }
  [[nodiscard]] constexpr int step_rows() const { return 16 * down / up; }  // of the input
  // A 2-D filter reads the 8 rows before a step's again. A separable one has them in registers.
  [[nodiscard]] constexpr int staged_rows() const { return step_rows() + (up_full ? 8 : 0); }
  [[nodiscard]] constexpr int state_rows() const { return gate == kActivate ? 0 : 4 * down; }

  // In bytes. Odd multiples of 16 keep 8 rows in different banks.
  [[nodiscard]] constexpr int input_pitch() const { return 16 * (input_groups() | 1); }
  [[nodiscard]] constexpr int state_pitch() const { return 16 * (blocks | 1); }
  [[nodiscard]] constexpr int output_pitch() const { return 16 * (output_groups() | 1); }

  // Shared memory has two stages, each with a step's input and state; then a step's output; and then, for a
  // 2-D down filter, 16 rows of the middle image.
  [[nodiscard]] constexpr int state_start() const { return staged_rows() * input_pitch(); }
  [[nodiscard]] constexpr int stage_bytes() const { return state_start() + state_rows() * state_pitch(); }
  [[nodiscard]] constexpr int output_start() const { return 2 * stage_bytes(); }
  [[nodiscard]] constexpr int middle_start() const { return output_start() + 16 * output_pitch(); }
  [[nodiscard]] constexpr int shared_bytes() const { return middle_start() + (down_full ? 512 * blocks : 0); }
};

// Along one axis. The three origins belong together: from there, the bands have these shifts.
struct StripAxis {
  int input;
  int middle;
  int output;
  int up_shift;
  int down_shift;
  int up_taps;
  int down_taps;
};

struct LreluStripParams {
  LreluParams common;
  StripAxis x;
  StripAxis y;
  Divisor strips;
  Divisor segments;  // of a strip
  Divisor channels;
  int segment_steps;  // from one's start to the next one's. Each takes one more
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/mma.cuh"
#include "kernels/common/pair.cuh"
#include "kernels/filtered_lrelu/operands.cuh"

namespace ft {

constexpr StripShape strip_shape() { return {kUp, kDown, kBlocks, kUpFull, kDownFull, kGate}; }

// Deals kRows rows of kItems items to the lanes: a row to each access where that fills the warp, and else
// several. Calls `visit(item, first_row, rows_apart)` for each 32 items of a row.
template <int kItems, class Visit>
FT_INLINE void deal_rows(Visit visit) {
  FT_UNROLL
  for (int first = 0; first < kItems; first += 32) {
    const int rest = kItems - first;
    const int lanes = rest > 16 ? 32 : rest > 8 ? 16 : rest > 4 ? 8 : 4;
    visit(first + (thread_index() & (lanes - 1)), static_cast<int>(threadIdx.x / lanes), 32 / lanes);
  }
}

class Strip {
 public:
  FT_INLINE Strip(const LreluStripParams& p, const T* input, StateByte* state, T* output) : p_{p} {
    constexpr int kColumns = 8 * strip_shape().output_groups();
    int sample = block_index();
    const int strip = p.strips.divmod(sample);
    const int segment = p.segments.divmod(sample);
    channel = p.channels.divmod(sample);
    const auto plane = [&](const StridedView& view) { return view.offset<i64>(sample, channel, 0, 0); };
    input_ = input + plane(p.common.input);
    state_ = state + plane(p.common.state);
    output_ = output + plane(p.common.output);

    const int step = segment * p.segment_steps;
    input_x = p.x.input + strip * (kColumns * kDown / kUp);
    input_y = p.y.input + step * strip_shape().step_rows();
    state_x_ = p.x.middle + strip * kColumns * kDown;
    state_y_ = p.y.middle / 4 + step * 4 * kDown;
    output_x_ = p.x.output + strip * kColumns;
    output_y_ = p.y.output + 16 * step - 8;
    // The first 8 rows of a later segment lack the terms from above it.
    first_row_ = segment == 0 ? 0 : output_y_ + 8;
    const int height = static_cast<int>(p.common.y.output);
    const int end = segment + 1 == p.segments.value ? height : output_y_ + 8 + 16 * p.segment_steps;
    rows_ = end - first_row_;
    steps = (end - output_y_ + 15) / 16;
    recorded_blocks_ = strip + 1 == p.strips.value ? kBlocks : kBlocks - kDown / 2;
  }

  // Starts the copy of kRows input rows from `top`, with zeros outside the plane.
  template <int kRows>
  FT_INLINE void load_input(char* stage, int top) const {
    constexpr int kItems = 8 * strip_shape().input_groups() / kLoadVector;
    const int height = static_cast<int>(p_.common.y.input);
    const int row_bytes = 2 * static_cast<int>(p_.common.input.strides[2]);
    const auto load = [&](bool all_rows_inside) {
      deal_rows<kItems>([&](int item, int first_row, int rows_apart) {
        if (item >= kItems) return;
        const int column = input_x + item * kLoadVector;
        const T* source = stepped(input_ + column, top + first_row, row_bytes);
        char* target = stage + first_row * strip_shape().input_pitch() + 2 * kLoadVector * item;
        FT_UNROLL
        for (int row = 0; row < kRows; row += rows_apart, source = stepped(source, rows_apart, row_bytes)) {
          const bool valid = within(column, static_cast<int>(p_.common.x.input)) &&
                             (all_rows_inside || within(top + first_row + row, height));
          char* place = target + row * strip_shape().input_pitch();
          if constexpr (kLoadVector == 2) {
            copy_async<4>(place, source, valid);
          } else {
            *reinterpret_cast<Pack<T, 1>*>(place) = load_pack<1>(source, valid);
          }
        }
      });
    };
    if (top >= 0 && top + kRows <= height) {
      load(true);
    } else {
      load(false);
    }
  }

  // Starts the copies of a step.
  FT_INLINE void load(char* stage, int step) const {
    load_input<strip_shape().staged_rows()>(stage,
                                            input_y + step * strip_shape().step_rows() + (kUpFull ? 0 : 8));
    if constexpr (kReadsState) {
      for_state(stage, step, kBlocks, [](char* staged, const StateByte* stored, bool inside) {
        copy_async<8>(staged, stored, inside);
      });
    }
  }

  // Stores what a step has staged, and adds its outputs to `sums`, by a product with a matrix of ones.
  FT_INLINE void store(char* stage, const char* staged, int step, float (&sums)[4]) const {
    if constexpr (kWritesState) {
      for_state(stage, step, recorded_blocks_, [](const char* bytes, StateByte* stored, bool inside) {
        if (inside)
          *reinterpret_cast<Pack<unsigned, 2>*>(stored) =
              load_pack<2>(reinterpret_cast<const unsigned*>(bytes));
      });
    }
    using Item = typename Choose<kStoreVector == 2, unsigned, unsigned short>::Type;
    constexpr int kItems = 8 * strip_shape().output_groups() / kStoreVector;
    const int top = output_y_ + 16 * step;
    const int row_bytes = 2 * static_cast<int>(p_.common.output.strides[2]);
    deal_rows<kItems>([&](int item, int first_row, int rows_apart) {
      const int column = output_x_ + item * kStoreVector;
      const T* target = stepped<T>(output_ + column, top + first_row, row_bytes);
      const char* source = staged + first_row * strip_shape().output_pitch() + sizeof(Item) * item;
      unsigned words[4][4] = {};
      const auto move = [&](bool all_rows_inside) {
        FT_UNROLL
        for (int i = 0; i < 16 / rows_apart; ++i, target = stepped(target, rows_apart, row_bytes)) {
          if (!all_rows_inside && !within(top + first_row + i * rows_apart - first_row_, rows_)) continue;
          const Item value =
              *reinterpret_cast<const Item*>(source + i * rows_apart * strip_shape().output_pitch());
          *reinterpret_cast<Item*>(const_cast<T*>(target)) = value;
          words[i / 4][i % 4] = value;
        }
      };
      if (item < kItems && within(column, static_cast<int>(p_.common.x.output))) {
        if (top >= first_row_ && top + 16 <= first_row_ + rows_) {
          move(true);
        } else {
          move(false);
        }
      }
      sync_warp();
      const unsigned ones[2] = {pair_of<T>(1), pair_of<T>(1)};
      FT_UNROLL
      for (int i = 0; i < 16 / rows_apart; i += 4) multiply_add<T>(words[i / 4], ones, sums);
    });
  }

  int channel;
  int input_x, input_y;  // where the strip's input starts
  int steps;

 private:
  // Calls `visit(staged, stored, inside)` for this lane's runs of 8 bytes.
  template <class Visit>
  FT_INLINE void for_state(char* stage, int step, int blocks, Visit visit) const {
    const StridedView& view = p_.common.state;
    const int row_bytes = static_cast<int>(view.strides[2]);
    deal_rows<2 * kBlocks>([&](int run, int first_row, int rows_apart) {
      if (run >= 2 * blocks) return;
      const int y = state_y_ + step * strip_shape().state_rows() + first_row;
      const int x = state_x_ + 8 * run;
      const int height = within(x, static_cast<int>(view.sizes[3])) ? static_cast<int>(view.sizes[2]) : 0;
      char* staged = stage + strip_shape().state_start() + first_row * strip_shape().state_pitch() + 8 * run;
      const StateByte* stored = stepped<StateByte>(state_ + x, y, row_bytes);
      FT_UNROLL
      for (int i = 0; i < strip_shape().state_rows();
           i += rows_apart, stored = stepped(stored, rows_apart, row_bytes))
        visit(staged + i * strip_shape().state_pitch(), const_cast<StateByte*>(stored),
              within(y + i, height));
    });
  }

  const LreluStripParams& p_;
  const T* input_;
  StateByte* state_;
  T* output_;
  int state_x_, state_y_;
  int output_x_, output_y_;
  int first_row_, rows_;  // that it stores
  int recorded_blocks_;
};

}  // namespace ft

#endif
