// One pass of upfirdn2d with a long separable filter on channels-last tensors: down the columns into the
// workspace, or with kAcross, along its rows into the output.
//
// A thread makes a run of outputs along that axis, for kLanes adjacent channels. Threads are numbered along
// the channels, then along the rows, then down, then through the batch.
#pragma once

#include "kernels/common/views.cuh"

namespace ft {

struct FilterPassParams {
  ChannelsView source;
  ChannelsView target;
  double gain;
  int first;       // the input under the first run's start
  Divisor groups;  // of kLanes channels
  Divisor runs_x;
  Divisor runs_y;
  int batch;
  int unused;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/upfirdn2d/line.cuh"

namespace ft {

using Axis = Choose<kAcross, AxisX, AxisY>::Type;
using Source = Choose<kAcross, Sum, T>::Type;
using Target = Choose<kAcross, T, Sum>::Type;

extern "C" __global__ void __launch_bounds__(256)
    upfirdn2d_two_pass(const Source* __restrict__ source,  // [N, C, H, W], or the workspace
                       const Tap* __restrict__ filter,     // [kTapsX], for both axes
                       Target* __restrict__ target,        // the workspace, or [N, C, out H, out W]
                       const FilterPassParams p) {
  int image = block_index() * block_threads() + thread_index();
  const int channel = p.groups.divmod(image) * kLanes;
  const int x = p.runs_x.divmod(image);
  const int y = p.runs_y.divmod(image);
  if (image >= p.batch) return;

  const int input = p.first + (kAcross ? x : y) * Axis::kStep;
  const int output = (kAcross ? x : y) * Axis::kOutputs;
  source += p.source.offset(image, kAcross ? y : input, kAcross ? input : x) + channel;
  target += p.target.offset(image, kAcross ? y : output, kAcross ? output : x) + channel;
  Sum taps[kWeights];
  load_weights(filter, 1, taps);
  filter_line<Axis, kLanes>(taps, source, kAcross ? p.source.pixel_stride : p.source.row_stride, input,
                            kAcross ? p.source.width : p.source.height, [&](int j, Sum* values) {
                              FT_UNROLL
                              for (int k = 0; k < kLanes && kAcross; ++k)
                                values[k] *= static_cast<Sum>(p.gain);
                              store_run<lesser<int>(kLanes, 16 / sizeof(Target)), kLanes>(
                                  target + p.target.offset(0, kAcross ? 0 : j, kAcross ? j : 0), values,
                                  output + j < (kAcross ? p.target.width : p.target.height) ? kLanes : 0);
                            });
}

}  // namespace ft

#endif
