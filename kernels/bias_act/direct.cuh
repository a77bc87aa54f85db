// bias_act and its backward, straight from global memory. A thread keeps to the same values of the bias, and
// takes kLoop vectors at a time. In the backward, the block then adds up its threads' sums for each.
//
// Where a channel's elements lie in long runs, a block takes a part of one channel. With kAcross they do not:
// the tensor is then a matrix in which each column has one channel, and a block takes a tile of that.
//
// Constants: kType, kBiasType and kGradientType; kBackward, kRelu, kAddsBias, kReadsSaved and kSumsOutput;
// kAcross; kStrided, for tensors that lie differently or have gaps; kWide, for 64-bit offsets; kVector;
// kLoop; kThreads.
#pragma once

#include "kernels/bias_act/element.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct BiasActParams {
  using Extent = PatchGrid::Extent;

  BiasActRules rule;
  Extent sizes[JoinedAxes::kCount];
  i64 strides[3][JoinedAxes::kCount];
  Extent channels;
  Extent inner;  // the length of a channel's runs: in vectors, or with kAcross in elements
  Extent first;  // the blocks' faster coordinate: the part, or with kAcross the tile of columns
  i64 blocks;
  i64 items;    // a channel's vectors, or with kAcross the rows
  i64 columns;  // with kAcross, in vectors
  Divisor tile_columns;
  int rounds;       // of kLoop vectors, for each thread
  int writes_sums;  // whether a block's sums are whole, and go straight to the gradient
  int unused;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/warp.cuh"

namespace ft {

using T = Element<kType>;
using Sum = Accumulator<T>;
using Bias = Element<kBiasType>;
using Gradient = Element<kGradientType>;
using Index = typename Choose<kWide != 0, i64, int>::Type;

constexpr int kChannels = kAcross ? kVector : 1;  // in one vector

// What a thread takes of the tensors.
struct Share {
  FT_INLINE Share(const BiasActParams& p, Index block) {
    const Index first = p.first.divmod(block);
    int row = thread_index();
    part = kAcross ? block : first;
    column = kAcross ? first * p.tile_columns.value + p.tile_columns.divmod(row) : block;
    step = kAcross ? block_threads() / p.tile_columns.value : block_threads();
    item = part * p.rounds * kLoop * step + row;
    items = !kAcross || (column < p.columns && row < step) ? static_cast<Index>(p.items) : 0;
  }

  [[nodiscard]] FT_INLINE Index channel(const BiasActParams& p, int lane) const {
    if (!kAcross) return column;
    Index rest = column * kVector + lane;
    p.inner.divmod(rest);
    return p.channels.divmod(rest);
  }

  // In the order of the output's memory.
  [[nodiscard]] FT_INLINE Index element(const BiasActParams& p, Index of_item) const {
    if (kAcross) return (of_item * static_cast<Index>(p.columns) + column) * kVector;
    const Index within_run = p.inner.divmod(of_item);
    return ((of_item * static_cast<Index>(p.channels.size) + column) * static_cast<Index>(p.inner.size) +
            within_run) *
           kVector;
  }

  Index part;
  Index column;  // without kAcross, the channel
  Index item, items;
  int step;
};

FT_INLINE Index offset_of(const BiasActParams& p, int tensor, Index element) {
  if (!kStrided) return element;
  Index offset = 0;
  FT_UNROLL
  for (int axis = JoinedAxes::kCount - 1; axis >= 0; --axis)
    offset += p.sizes[axis].divmod(element) * static_cast<Index>(p.strides[tensor][axis]);
  return offset;
}

// Adds the sums of the threads that have the same columns. Those of the first row get the totals.
FT_INLINE void sum_over_rows(Sum (&sums)[kChannels], int columns, int rows) {
  Sum* scratch = reinterpret_cast<Sum*>(shared_memory()) + thread_index();
  FT_NO_UNROLL
  for (; rows > 1; rows = (rows + 1) / 2) {
    const int kept = (rows + 1) / 2 * columns;
    FT_UNROLL
    for (int i = 0; i < kChannels && thread_index() >= kept && thread_index() < rows * columns; ++i)
      scratch[i * kThreads] = sums[i];
    __syncthreads();
    FT_UNROLL
    for (int i = 0; i < kChannels && thread_index() + kept < rows * columns; ++i)
      sums[i] += scratch[i * kThreads + kept];
  }
}

// Its name is bias_act_direct, or bias_act_backward_direct. All but the input and the output are optional.
extern "C" __global__ void __launch_bounds__(kThreads, 1)
    FT_KERNEL_NAME(const T* __restrict__ input,  // in the backward, the output's gradient
                   const Bias* __restrict__ bias,
                   const T* __restrict__ saved,  // the forward's input or output
                   T* __restrict__ output,       // in the backward, the input's gradient
                   Gradient* __restrict__ bias_gradient,
                   Sum* __restrict__ partials,  // [channels, parts]; with kAcross, [parts, columns]
                   const BiasActParams p) {
  const BiasActRule<Sum>& rule = p.rule;
  FT_NO_UNROLL
  for (Index block = blockIdx.x; block < p.blocks; block += gridDim.x) {
    const Share share{p, block};
    Sum biases[kChannels] = {};
    Sum sums[kChannels] = {};
    FT_UNROLL
    for (int i = 0; i < kChannels && kAddsBias; ++i)
      biases[i] = static_cast<Sum>(widen(bias[share.channel(p, i)]));

    FT_NO_UNROLL
    for (int round = 0; round < (kSumsOutput ? p.rounds : 1); ++round) {
      const Index first = share.item + round * kLoop * share.step;
      Pack<T, kVector> values[kLoop];
      Pack<T, kVector> saved_values[kLoop];
      FT_UNROLL
      for (int i = 0; i < kLoop; ++i) {
        const bool inside = first + i * share.step < share.items;
        const Index element = inside ? share.element(p, first + i * share.step) : 0;
        values[i] = load_pack<kVector>(input + offset_of(p, JoinedAxes::kInput, element), inside);
        if (kReadsSaved)
          saved_values[i] = load_pack<kVector>(saved + offset_of(p, JoinedAxes::kSaved, element), inside);
      }
      FT_UNROLL
      for (int i = 0; i < kLoop; ++i) {
        if (first + i * share.step >= share.items) break;
        Sum results[kVector];
        FT_UNROLL
        for (int lane = 0; lane < kVector; ++lane) {
          const Sum value = element_of(values + i, lane);
          results[lane] = !kBackward    ? rule.forward<kRelu>(value, biases[lane % kChannels])
                          : kReadsSaved ? rule.backward<kRelu>(value, element_of(saved_values + i, lane),
                                                               biases[lane % kChannels])
                                        : value * rule.gain;
          sums[lane % kChannels] += results[lane];
        }
        store_pack<kVector>(
            output + offset_of(p, JoinedAxes::kOutput, share.element(p, first + i * share.step)), results);
      }
    }

    if constexpr (kSumsOutput) {
      if constexpr (kAcross) {
        sum_over_rows(sums, p.tile_columns.value, share.step);
      } else {
        sum_over_block(sums, reinterpret_cast<Sum*>(shared_memory()));
      }
      FT_UNROLL
      for (int i = 0;
           i < kChannels && thread_index() < p.tile_columns.value && (!kAcross || share.column < p.columns);
           ++i) {
        const i64 place = kAcross ? (share.part * p.columns + share.column) * kVector + i : block;
        if (p.writes_sums != 0) {
          bias_gradient[place] = narrow<Gradient>(static_cast<Accumulator<Gradient>>(sums[i]));
        } else {
          partials[place] = sums[i];
        }
      }
      __syncthreads();
    }
  }
}

}  // namespace ft

#endif
