// filtered_lrelu, its backward or its tangent, plainly: one launch leaves the whole middle image in the
// workspace, and the next filters that. The backward takes the adjoints of the two filters, in the other
// order.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

// Calls visit(sample, tap) for each sample of one axis that lies under the filter at output `o`.
template <class Visit>
__device__ void for_terms(long long o, long long length, int up, int down, long long before, int taps,
                          Visit visit) {
  const long long start = BACKWARD ? o * up - (taps - before - 1) : o * down - before;
  const int step = BACKWARD ? down : up;
  for (long long s = start > 0 ? (start + step - 1) / step : 0; s < length && s * step < start + taps; ++s)
    visit(s, static_cast<int>(FLIP != BACKWARD ? s * step - start : taps - 1 - (s * step - start)));
}

// One step of the forward that filters. Its filter has a rank of 0 if absent, and of 1 if separable.
template <class Tap, int kRank, int kTapsY, int kTapsX, int kUp, int kDown>
struct Step {
  // Output (y, x), from a plane that load(row, column) reads.
  template <class Load>
  __device__ SUM_T at(long long y, long long x, long long height, long long width, Load load) const {
    SUM_T sum = 0;
    for_terms(y, height, kUp, kDown, top, kTapsY, [&](long long row, int tap_y) {
      SUM_T row_sum = 0;
      for_terms(x, width, kUp, kDown, left, kTapsX, [&](long long column, int tap_x) {
        const SUM_T weight =
            kRank == 0 ? 1 : static_cast<SUM_T>(filter[kRank == 2 ? tap_y * kTapsX + tap_x : tap_x]);
        row_sum += weight * load(row, column);
      });
      sum += kRank == 1 ? static_cast<SUM_T>(filter[tap_y]) * row_sum : row_sum;
    });
    return kUp * kUp * sum;
  }

  const Tap* filter;
  long long left;
  long long top;
};

using UpStep = Step<UP_FILTER_T, UP_RANK, UP_TAPS_Y, UP_TAPS_X, UP, 1>;
using DownStep = Step<DOWN_FILTER_T, DOWN_RANK, DOWN_TAPS_Y, DOWN_TAPS_X, 1, DOWN>;

#if BACKWARD
using BIAS_T = float;  // it has no bias, and gets another pointer that it does not read
#endif

// A thread makes four rows of one column, which are one byte of the state.
extern "C" __global__ void filtered_lrelu_middle(
    const INPUT_T* __restrict__ input, const UP_FILTER_T* up_filter, const DOWN_FILTER_T* down_filter,
    const BIAS_T* bias, unsigned char* __restrict__ state, SUM_T* __restrict__ middle, firtune::Layout in,
    firtune::Layout states, long long height, long long width, long long left, long long top, SUM_T slope,
    SUM_T gain, SUM_T clamp) {
  const long long columns = (width + 7) / 8 * 8;
  const long long rows = (height + 3) / 4;
  const long long threads = 1LL * gridDim.x * BLOCK_X;
  for (long long i = 1LL * blockIdx.x * BLOCK_X + threadIdx.x; i < in.shape[0] * in.shape[1] * rows * columns;
       i += threads) {
    const long long x = i % columns;
    const long long group = i / columns % rows;
    const long long plane = i / columns / rows;
    const long long n = plane / in.shape[1];
    const long long c = plane % in.shape[1];
    const SUM_T added = !BACKWARD && bias ? static_cast<SUM_T>(bias[c]) : 0;
    const auto load = [&](long long row, long long column) {
      return static_cast<SUM_T>(input[in.offset(n, c, row, column)]) + added;
    };
    unsigned bits = READS_STATE ? state[states.offset(n, c, group, x)] : 0;
    for (long long y = 4 * group; y < 4 * group + 4 && y < height && x < width; ++y) {
      const SUM_T u = BACKWARD ? DownStep{down_filter, 0, 0}.at(y, x, in.shape[2], in.shape[3], load)
                               : UpStep{up_filter, left, top}.at(y, x, in.shape[2], in.shape[3], load);
      const int shift = 2 * (y % 4);
      const bool positive = READS_STATE ? (bits >> shift & 1) != 0 : u > 0;
      const SUM_T v = gain * (positive ? u : slope * u);
      const bool clamped = READS_STATE ? (bits >> shift & 2) != 0 : CLAMPS && (v > clamp || v < -clamp);
      middle[(plane * height + y) * width + x] = !clamped ? v : READS_STATE ? 0 : v > 0 ? clamp : -clamp;
      bits |= (positive + 2 * clamped) << shift;
    }
    if (!READS_STATE && state) state[states.offset(n, c, group, x)] = bits;
  }
}

extern "C" __global__ void filtered_lrelu_output(const SUM_T* __restrict__ middle,
                                                 const UP_FILTER_T* up_filter,
                                                 const DOWN_FILTER_T* down_filter,
                                                 OUTPUT_T* __restrict__ output, firtune::Layout out,
                                                 long long height, long long width, long long left,
                                                 long long top) {
  const long long threads = 1LL * gridDim.x * BLOCK_X;
  for (long long i = 1LL * blockIdx.x * BLOCK_X + threadIdx.x; i < out.elements(); i += threads) {
    const long long x = i % out.shape[3];
    const long long y = i / out.shape[3] % out.shape[2];
    const long long plane = i / out.shape[3] / out.shape[2];
    const auto load = [&](long long row, long long column) {
      return middle[(plane * height + row) * width + column];
    };
    const SUM_T sum = BACKWARD ? UpStep{up_filter, left, top}.at(y, x, height, width, load)
                               : DownStep{down_filter, 0, 0}.at(y, x, height, width, load);
    output[out.offset(plane / out.shape[1], plane % out.shape[1], y, x)] = static_cast<OUTPUT_T>(sum);
  }
}

#if BACKWARD

// The sum over the block, in a fixed order. Only thread 0 gets it.
__device__ double block_sum(double value) {
  __shared__ double parts[BLOCK_X];
  __syncthreads();
  parts[threadIdx.x] = value;
  __syncthreads();
  for (int i = 1; threadIdx.x == 0 && i < BLOCK_X; ++i) value += parts[i];
  return value;
}

// A block sums one channel of the output.
extern "C" __global__ void filtered_lrelu_bias_gradient(const OUTPUT_T* __restrict__ output,
                                                        BIAS_GRADIENT_T* __restrict__ bias_gradient,
                                                        firtune::Layout out) {
  double total = 0;
  for (long long i = threadIdx.x; i < out.elements() / out.shape[1]; i += BLOCK_X) {
    const long long row = i / out.shape[3];
    total += static_cast<SUM_T>(
        output[out.offset(row / out.shape[2], blockIdx.x, row % out.shape[2], i % out.shape[3])]);
  }
  total = block_sum(total);
  if (threadIdx.x == 0) bias_gradient[blockIdx.x] = static_cast<BIAS_GRADIENT_T>(total);
}

#endif
