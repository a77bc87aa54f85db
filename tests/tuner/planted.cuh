// A plain upfirdn2d for dense float32 planes, with a choice of faults. It compiles for both devices.
#pragma once

#include "kernels/upfirdn2d/gather.cuh"

namespace ft {

enum class Fault {
  none,
  last_column_unwritten,
  filter_not_flipped,
  write_past_the_end,
  write_to_the_input,
  read_before_the_start,
  half_precision_sums,
  planes_swapped,
  one_nan,
  zero_weight_on_a_neighbour,
  infinities_clamped,
  other_bits_each_time,
};

struct PlantedParams {
  GatherParams gather;
  Fault fault;
  int run;
};

FT_INLINE void planted_plane(const PlantedParams& p, const float* source, const void* filter, float* target,
                             i64 plane) {
  GatherParams g = p.gather;
  if (p.fault == Fault::filter_not_flipped) g.flip = 1 - g.flip;
  const i64 planes = g.output.sizes[0] * g.output.sizes[1];
  // Planes 61 apart hold the same values but for a factor, which makes them the hardest to tell apart.
  const bool swapped = p.fault == Fault::planes_swapped && (plane == 2 || plane == 63);
  const float* input = source + g.input.plane_offset(swapped ? 65 - plane : plane);
  float* output = target + g.output.plane_offset(plane);
  const i64 width = g.output.sizes[3];
  const i64 size = g.output.sizes[2] * width;

  for (i64 i = 0; i < size; ++i) {
    if (p.fault == Fault::last_column_unwritten && i % width == width - 1) continue;
    const Window<i64> rows{g.y, g.input.sizes[2], i / width};
    const Window<i64> columns{g.x, g.input.sizes[3], i % width};
    float sum = 0;
    for (i64 y = rows.first; y < rows.end; ++y) {
      for (i64 x = columns.first; x < columns.end; ++x) {
        const i64 tap = (rows.tap + y - rows.first) * g.x.taps + columns.tap + x - columns.first;
        sum += g.weight<float>(filter, tap) * input[y * g.input.strides[2] + x];
        if (p.fault == Fault::half_precision_sums) sum = widen(narrow<Half>(sum));
      }
    }
    if (p.fault == Fault::zero_weight_on_a_neighbour) sum += 0 * input[0];
    if (p.fault == Fault::infinities_clamped) sum = lesser(sum, 1e30F);
    output[i] = sum;
  }
  if (p.fault == Fault::write_past_the_end && plane == planes - 1) output[size] = 0;
  if (p.fault == Fault::write_to_the_input && plane == 0) const_cast<float*>(input)[0] = output[0];
  if (p.fault == Fault::read_before_the_start && plane == 0) output[0] += 0 * input[-1];
  if (p.fault == Fault::one_nan && plane == 1) output[width + 2] = reinterpreted<float>(0x7FC00000U);
  if (p.fault == Fault::other_bits_each_time && plane == 0)
    output[0] *= 1 + 0x1p-22F * static_cast<float>(p.run);
}

}  // namespace ft
