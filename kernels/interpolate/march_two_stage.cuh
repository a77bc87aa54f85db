// interpolate, where it shrinks: a march down the columns into shared memory, then across. Planar or
// channels-last. A block takes one tile.
//
// In the first stage a thread takes kPacks runs of kLoad adjacent elements, which no other thread of the
// block loads. They come by asynchronous copies into a ring of its own, or into registers where they are too
// short for that. In the second it makes kPatchX outputs of each row, kChunk columns at a time; with
// kOneChunk, the weights stay in registers. It reads kRead adjacent sums at a time, and stores kStore outputs
// at a time.
#pragma once

#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"
#include "kernels/interpolate/schedule.cuh"

namespace ft {

// A tile is some channels of one image, by some columns, by a strip. Where planes are evenly spaced, they
// count as the channels of one image.
struct MarchTwoStageParams {
  StridedView input;
  StridedView output;
  Bands x;
  Schedule y;
  Divisor tiles_x;
  Divisor tiles_c;
  Divisor inner;    // elements in a tile's row that are adjacent: its columns, or else its channels
  Divisor groups;   // of outputs across, per tile
  Divisor slices;   // of a tile's channels, in the second stage
  int channels;     // per tile
  int splits;       // threads that share the rows of one group and slice
  int pitch;        // of a row between the stages
  int ring_offset;  // in bytes of shared memory, after the schedule and those rows
  int unused;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

namespace ft {

using T = Element<kType>;
using Sum = Accumulator<T>;
using Run = Pack<T, kLoad>;

constexpr bool kAsync = sizeof(Run) >= 4;
constexpr int kLanes = kChannelsFirst ? kRead : 1;

struct Tile {
  int image, channel, channels, group, column, top, rows;
};

// Each stage returns whether its sums were finite.
template <bool kSkipZeros>
FT_INLINE bool interpolate_down(const MarchTwoStageParams& p, const Tile& tile, const Strip& strip,
                                const T* input, const char* tables, Sum* staged) {
  input += p.input.offset<i64>(tile.image, tile.channel, strip.first_row, tile.column);
  // Places past the tensor repeat its last element, under weights of zero or for no output.
  const T* runs[kPacks];
  FT_UNROLL
  for (int v = 0; v < kPacks; ++v) {
    int outer = (v * block_threads() + thread_index()) * kLoad;
    const int inner = p.inner.divmod(outer);
    const int channel = lesser(kChannelsFirst ? inner : outer, tile.channels - (kChannelsFirst ? kLoad : 1));
    const int column =
        lesser(kChannelsFirst ? outer : inner, p.x.inputs - tile.column - (kChannelsFirst ? 1 : kLoad));
    runs[v] = input + p.input.offset<i64>(0, channel, 0, column);
  }
  int cell = thread_index() * kLoad;
  Run raw[kAhead][kPacks] = {};
  Run* ring = reinterpret_cast<Run*>(shared_memory() + p.ring_offset) +
              thread_index() / 32 * 32 * kAhead * kPacks + thread_index() % 32;
  return march<Sum, kPacks * kLoad, kAhead, !kAsync, kSkipZeros>(
      p.y, tables, strip, tile.top, tile.top + tile.rows,
      [&](int slot, bool wanted) {
        FT_UNROLL
        for (int v = 0; v < kPacks; ++v) {
          if constexpr (kAsync) {
            if (wanted) copy_async<sizeof(Run)>(ring + (slot * kPacks + v) * 32, runs[v], true);
          } else {
            if (wanted) raw[slot][v] = load_pack<kLoad>(runs[v]);
          }
          runs[v] += p.input.strides[2];
        }
        if (kAsync) end_copy_group();
      },
      [&](int slot, Sum* values) {
        if (kAsync) wait_for_copy_groups<kAhead - 1>();
        FT_UNROLL
        for (int v = 0; v < kPacks && kAsync; ++v) raw[slot][v] = ring[(slot * kPacks + v) * 32];
        FT_UNROLL
        for (int i = 0; i < kPacks * kLoad; ++i) values[i] = element_of(raw[slot], i);
      },
      [&](const Sum* values) {
        FT_UNROLL
        for (int v = 0; v < kPacks; ++v) {
          store_run<lesser<int>(kLoad, 16 / sizeof(Sum)), kLoad>(
              staged + (cell + v * block_threads() * kLoad), values + v * kLoad, kLoad);
        }
        cell += p.pitch;
      });
}

// Channels-last columns lie `channels` apart.
template <bool kSkipZeros, int kLength>
FT_INLINE void add_chunk(const Sum (&across)[kLength][kPatchX], const Sum* staged, int channels, Sum* sums) {
  FT_UNROLL
  for (int v = 0; v < kLength * kLanes / kRead; ++v) {
    const Pack<Sum, kRead> pack = load_pack<kRead>(staged + v * (kChannelsFirst ? channels : kRead));
    FT_UNROLL
    for (int i = 0; i < kRead * kPatchX; ++i) {
      const int at = v * kRead + i / kPatchX;
      add_term<kSkipZeros>(sums[i % kPatchX * kLanes + at % kLanes], across[at / kLanes][i % kPatchX],
                           pack.words[i / kPatchX]);
    }
  }
}

template <bool kSkipZeros>
FT_INLINE bool interpolate_across(const MarchTwoStageParams& p, const Tile& tile, int item, const Sum* staged,
                                  const char* tables, T* output) {
  int channel = kChannelsFirst ? p.slices.divmod(item) * kLanes : 0;
  const int group = tile.group + p.groups.divmod(item);
  if (!kChannelsFirst) channel = p.slices.divmod(item);
  if (channel >= tile.channels || group >= p.x.groups) return true;
  // Skipping zeros takes registers, which short chunks make up for.
  constexpr int kLength = kSkipZeros ? kRead / kLanes : kChunk;
  constexpr bool kKeepWeights = kOneChunk && !kSkipZeros;
  Sum across[kLength][kPatchX];
  const auto load_weights = [&](int first) {
    const Sum* table = p.x.weights<Sum>(tables, group) + first * p.x.tap_stride;
    FT_UNROLL
    for (int k = 0; k < kLength; ++k) load_run<kPatchX>(table + k * p.x.tap_stride, across[k]);
  };
  if (kKeepWeights) load_weights(0);

  const int column = p.x.start(group) - tile.column;
  staged += kChannelsFirst ? column * p.inner.value + channel : channel * p.inner.value + column;
  output += p.output.offset<i64>(tile.image, tile.channel + channel, tile.top + item, group * kPatchX);
  const int columns = static_cast<int>(p.output.sizes[3]) - group * kPatchX;
  FiniteCheck<Sum> check;
  FT_NO_UNROLL
  for (int row = item; row < tile.rows; row += p.splits, output += p.splits * p.output.strides[2]) {
    Sum sums[kPatchX * kLanes] = {};
    FT_NO_UNROLL
    for (int first = 0; first < (kKeepWeights ? 1 : p.x.span); first += kLength) {
      if (!kKeepWeights) load_weights(first);
      add_chunk<kSkipZeros>(across, staged + row * p.pitch + first * (kChannelsFirst ? p.inner.value : 1),
                            p.inner.value, sums);
    }
    check.see<kLanes>(sums);  // every column is added to every output of the patch
    FT_UNROLL
    for (int x = 0; x < kPatchX; x += kStore) {
      if (x < columns)
        store_pack<kStore * kLanes>(output + x * (kChannelsFirst ? p.output.strides[3] : 1),
                                    sums + x * kLanes);
    }
  }
  return check.passed();
}

extern "C" __global__ void __launch_bounds__(512) interpolate_march_two_stage(
    const void* __restrict__ input,   // T[N, C, H, W]; contiguous rows or channels
    const char* __restrict__ tables,  // the schedule down, then the weights across
    void* __restrict__ output,        // T[N, C, out H, out W], likewise
    const MarchTwoStageParams p) {
  Tile tile{block_index()};
  if (kChannelsFirst) tile.channel = p.tiles_c.divmod(tile.image) * p.channels;
  tile.group = p.tiles_x.divmod(tile.image) * p.groups.value;
  const int number = p.y.strips.divmod(tile.image);
  if (!kChannelsFirst) tile.channel = p.tiles_c.divmod(tile.image) * p.channels;
  tile.channels = lesser(p.channels, static_cast<int>(p.input.sizes[1]) - tile.channel);
  tile.column = p.x.start(tile.group) & (kChannelsFirst ? -1 : -kLoad);
  tile.top = number * p.y.strip_outputs;
  tile.rows = lesser(p.y.strip_outputs, static_cast<int>(p.output.sizes[2]) - tile.top);

  Sum* staged = reinterpret_cast<Sum*>(shared_memory() + p.y.shared_bytes);
  const Strip strip = reinterpret_cast<const Strip*>(tables)[number];
  const auto* from = static_cast<const T*>(input);
  auto* to = static_cast<T*>(output);
  if (!interpolate_down<false>(p, tile, strip, from, tables, staged) && !kCheapToSkip)
    interpolate_down<true>(p, tile, strip, from, tables, staged);
  __syncthreads();
  FT_NO_UNROLL
  for (int item = thread_index(); item < p.groups.value * p.slices.value * p.splits;
       item += block_threads()) {
    if (!interpolate_across<false>(p, tile, item, staged, tables, to))
      interpolate_across<true>(p, tile, item, staged, tables, to);
  }
}

}  // namespace ft

#endif
