#include "tuner/measure/test_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <future>

#include "core/text.hpp"
#include "device/cpu/cpu_device.hpp"
#include "device/cpu/threads.hpp"
#include "kernels/common/dispatch.hpp"

namespace ft {
namespace {

constexpr std::int64_t kDouble = sizeof(double);
constexpr std::int64_t kNeverRepeats = 62;  // as a number of bits

// An operand, seen as slices.
struct Sliced {
  [[nodiscard]] std::int64_t length(std::optional<int> axis) const { return axis ? tensor.sizes[*axis] : 1; }
  // Whether its elements differ along the axis: it has it, and is not expanded along it.
  [[nodiscard]] bool varies(std::optional<int> axis) const { return axis && tensor.strides[*axis] != 0; }

  [[nodiscard]] Shape slice_sizes() const {
    Shape sizes = tensor.sizes;
    for (const std::optional<int> axis : {axes.batch, axes.channel}) {
      if (axis) sizes[*axis] = 1;
    }
    return sizes;
  }

  [[nodiscard]] std::int64_t slice_size() const { return Tensor{.sizes = slice_sizes()}.elements(); }

  // `value_at(offset)` for each element of slice (n, c), in row-major order.
  template <class ValueAt>
  [[nodiscard]] std::vector<double> gather(const Shape& strides, std::int64_t n, std::int64_t c,
                                           ValueAt value_at) const {
    const Shape sizes = slice_sizes();
    std::int64_t offset =
        (axes.batch ? n * strides[*axes.batch] : 0) + (axes.channel ? c * strides[*axes.channel] : 0);
    std::array<std::int64_t, kMaxRank> at{};
    std::vector<double> values(slice_size());
    for (double& value : values) {
      value = value_at(offset);
      for (int axis = sizes.rank() - 1; axis >= 0; --axis) {
        offset += strides[axis];
        if (++at[axis] < sizes[axis]) break;
        offset -= std::exchange(at[axis], 0) * strides[axis];
      }
    }
    return values;
  }

  // From the values of the whole operand, in the order of its sizes.
  [[nodiscard]] std::vector<double> slice_of(const std::vector<double>& all, std::int64_t n,
                                             std::int64_t c) const {
    return gather(dense_strides(tensor.sizes, Layout::nchw), n, c,
                  [&](std::int64_t offset) { return all[offset]; });
  }

  int index;  // among the operator's operands
  bool written;
  Tensor tensor;
  SliceAxes axes;
};

// Whether elements share memory in another way than by expansion. Such slices cannot repeat others.
bool overlaps_in_part(Tensor tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.strides[axis] == 0) tensor.sizes[axis] = std::min<std::int64_t>(tensor.sizes[axis], 1);
  }
  return tensor.may_overlap();
}

// Which slices are stored: the first samples, and of each the first channels.
class SlicePattern {
 public:
  SlicePattern(const Reference& reference, const Problem& problem, bool store_all)
      : scaled_{reference.linear} {
    const std::vector<SliceAxes> axes = reference.slice_axes(problem);
    std::int64_t largest = 0;
    bool samples_vary = false;
    bool channels_vary = false;
    for (int i = 0; i < std::ssize(axes); ++i) {
      if (!problem.operands()[i]) continue;
      const Sliced& one =
          operands.emplace_back(Sliced{i, problem.op().operands[i].written, *problem.operands()[i], axes[i]});
      if (one.axes.batch) samples_ = one.length(one.axes.batch);
      if (one.axes.channel) channels_ = one.length(one.axes.channel);
      largest = std::max(largest, one.slice_size());
      if (one.written) {
        scaled_ = scaled_ && one.axes.batch.has_value();
      } else {
        samples_vary = samples_vary || one.varies(one.axes.batch);
        channels_vary = channels_vary || one.varies(one.axes.channel);
        store_all = store_all || overlaps_in_part(one.tensor);
      }
    }
    if (store_all) return;
    // Repeats that are not scaled apart need more slices to tell them from each other.
    const std::int64_t bits = largest <= 4096                  ? 6
                              : largest <= 1 << 20 && !scaled_ ? 5
                              : largest <= 1 << 24             ? 3
                                                               : 2;
    const auto bits_for = [](bool varies, std::int64_t count) -> std::int64_t {
      return varies ? std::bit_width(static_cast<u64>(count - 1)) : 0;
    };
    const std::int64_t for_channels = bits_for(channels_vary, channels_);
    batch_bits_ = std::min(bits_for(samples_vary, samples_), std::max<std::int64_t>(bits - for_channels, 1));
    channel_bits_ = std::min(for_channels, bits - batch_bits_);
  }

  [[nodiscard]] std::int64_t stored_samples() const {
    return std::min(samples_, std::int64_t{1} << batch_bits_);
  }
  [[nodiscard]] std::int64_t stored_channels() const {
    return std::min(channels_, std::int64_t{1} << channel_bits_);
  }

  // In doubles: what is stored of an operand, and where its slice (n, c) starts.
  [[nodiscard]] std::int64_t stored_size(const Sliced& one) const {
    return (one.axes.batch ? stored_samples() : 1) * sample_size(one);
  }
  [[nodiscard]] std::int64_t start_of(const Sliced& one, std::int64_t n, std::int64_t c) const {
    return (one.axes.batch ? n * sample_size(one) : 0) + (one.axes.channel ? c * one.slice_size() : 0);
  }

  // How many samples of the batch hold the values of each stored one.
  [[nodiscard]] std::vector<double> uses_of_samples() const {
    std::vector<double> uses(stored_samples());
    for (std::int64_t n = 0; n < samples_; ++n) ++uses[repeated_position(n, batch_bits_)];
    return uses;
  }

  [[nodiscard]] PassParams params(const Sliced& one) const {
    const Tensor& tensor = one.tensor;
    const Sliced& first = operands.front();
    const bool scaled = scaled_ && (one.written || one.index == 0);
    PassParams params{
        .count = tensor.elements(),
        .batch_axis = -1,
        .channel_axis = -1,
        .batch = {batch_bits_, start_of(one, 1, 0), scaled && first.varies(first.axes.batch) ? channels_ : 0},
        .channel = {channel_bits_, start_of(one, 0, 1), scaled && first.varies(first.axes.channel) ? 1 : 0}};
    std::ranges::fill(params.axes, PassAxis{.size = 1});
    const Shape index = dense_strides(tensor.sizes, Layout::nchw);
    const Shape cell = dense_strides(one.slice_sizes(), Layout::nchw);
    int place = kPassAxes - tensor.rank();
    for (const std::int64_t axis : axis_order(tensor.rank(), tensor.layout())) {
      const auto a = static_cast<int>(axis);
      if (a == one.axes.batch) params.batch_axis = place;
      if (a == one.axes.channel) params.channel_axis = place;
      const bool within_slice = a != one.axes.batch && a != one.axes.channel;
      params.axes[place++] = {tensor.sizes[a], tensor.strides[a], index[a], within_slice ? cell[a] : 0};
    }
    return params;
  }

  std::vector<Sliced> operands;  // those that are there

 private:
  [[nodiscard]] std::int64_t sample_size(const Sliced& one) const {
    return (one.axes.channel ? stored_channels() : 1) * one.slice_size();
  }

  bool scaled_;
  std::int64_t samples_ = 1;
  std::int64_t channels_ = 1;
  std::int64_t batch_bits_ = kNeverRepeats;
  std::int64_t channel_bits_ = kNeverRepeats;
};

void round_to(DType dtype, std::vector<double>& values) {
  with_any_element(dtype, [&]<class T>(T) {
    for (double& value : values) value = widen(narrow<T>(static_cast<Accumulator<T>>(value)));
  });
}

// The doubles that working on one slice takes on the host.
std::int64_t host_values(const SlicePattern& pattern, const Reference& reference, const Problem& problem) {
  std::int64_t values = reference.scratch_values(problem);
  for (const Sliced& one : pattern.operands) values += (one.written ? 2 : 1) * one.slice_size();
  return values;
}

// How many slices to work on at once.
std::int64_t slices_in_flight(std::int64_t bytes) {
  constexpr std::int64_t kComfortable = std::int64_t{2} << 30;
  if (bytes > kComfortable && bytes > free_host_bytes()) {
    throw OutOfMemory{fmt::format("the reference needs {} of host memory for one plane, and {} is free",
                                  bytes_text(static_cast<double>(bytes)),
                                  bytes_text(static_cast<double>(free_host_bytes())))};
  }
  return std::clamp<std::int64_t>(kComfortable / bytes, 1, available_threads());
}

struct Slice {
  std::int64_t n;
  std::int64_t c;
  std::vector<std::vector<double>> inputs;
  std::vector<Intervals> outputs;
};

class TestDataMaker {
 public:
  TestDataMaker(Device& device, const Reference& reference, const Problem& problem, const KnownAnswer* given,
                bool holes)
      : device_{device},
        reference_{reference},
        problem_{problem},
        given_{given},
        pattern_{reference, problem, given != nullptr},
        inputs_{problem.op().input_count()},
        draws_(inputs_),
        sums_(problem.operands().size()),
        data_(problem.operands().size()) {
    for (const Sliced& one : pattern_.operands) {
      if (!one.written && given == nullptr) draws_[one.index] = reference.draw(problem, one.index, holes);
    }
  }

  std::vector<StoredSlices> make() && {
    const std::int64_t values = host_values(pattern_, reference_, problem_);
    const std::int64_t in_flight = slices_in_flight(values * kDouble);
    for (const Sliced& one : pattern_.operands) allocate(one);

    const auto policy = values > 1 << 16 ? std::launch::async : std::launch::deferred;
    const std::int64_t channels = pattern_.stored_channels();
    const std::int64_t count = pattern_.stored_samples() * channels;
    for (std::int64_t first = 0; first < count; first += in_flight) {
      std::vector<std::future<Slice>> slices;
      for (std::int64_t i = first; i < std::min(first + in_flight, count); ++i)
        slices.push_back(std::async(policy, [=, this] { return compute(i / channels, i % channels); }));
      for (std::future<Slice>& slice : slices) store(slice.get());
    }
    if (count == 0) store_shared_inputs();
    for (const Sliced& one : pattern_.operands) finish(one);
    return std::move(data_);
  }

 private:
  static bool is_sum(const Sliced& one) { return one.written && !one.axes.batch; }

  void allocate(const Sliced& one) {
    const std::int64_t size = pattern_.stored_size(one);
    const auto doubles = [&](bool needed) {
      return needed ? device_.allocate(std::max<std::int64_t>(size, 1) * kDouble) : nullptr;
    };
    StoredSlices& stored = data_[one.index];
    stored = {doubles(true), doubles(one.written), doubles(one.written && given_ != nullptr),
              pattern_.params(one)};
    stored.params.values = reinterpret_cast<const double*>(stored.values.get());
    stored.params.radii = reinterpret_cast<const double*>(stored.radii.get());
    if (!is_sum(one)) return;
    sums_[one.index] = {std::vector<double>(size), std::vector<double>(size)};
    if (uses_.empty()) uses_ = pattern_.uses_of_samples();
  }

  // A random value follows from its address, so that elements which share one agree.
  [[nodiscard]] std::vector<double> input_slice(const Sliced& one, std::int64_t n, std::int64_t c) const {
    const auto random = [&](std::int64_t offset) {
      return draws_[one.index](scramble(scramble(offset) + (one.index + 1) * kGoldenRatio), offset);
    };
    std::vector<double> values = given_ != nullptr ? one.slice_of(given_->values[one.index], n, c)
                                                   : one.gather(one.tensor.strides, n, c, random);
    round_to(one.tensor.dtype, values);
    return values;
  }

  [[nodiscard]] Slice compute(std::int64_t n, std::int64_t c) const {
    Slice slice{n, c, std::vector<std::vector<double>>(inputs_), {}};
    for (const Sliced& one : pattern_.operands) {
      if (!one.written) slice.inputs[one.index] = input_slice(one, n, c);
    }
    slice.outputs = reference_.run(problem_, slice.inputs);
    return slice;
  }

  void upload(const Buffer& target, std::int64_t start, const std::vector<double>& values) {
    if (!values.empty())
      device_.upload(target.get() + start * kDouble, values.data(), std::ssize(values) * kDouble);
  }

  void store(const Slice& slice) {
    for (const Sliced& one : pattern_.operands) {
      const StoredSlices& stored = data_[one.index];
      const std::int64_t start = pattern_.start_of(one, slice.n, slice.c);
      if (!one.written) {
        // One that slices share is stored with the first of them.
        if ((one.axes.batch || slice.n == 0) && (one.axes.channel || slice.c == 0))
          upload(stored.values, start, slice.inputs[one.index]);
        continue;
      }
      const Intervals& output = slice.outputs[one.index - inputs_];
      if (!is_sum(one)) {
        upload(stored.values, start, output.value);
        upload(stored.radii, start, output.radius);
        continue;
      }
      for (std::int64_t i = 0; i < std::ssize(output.value); ++i) {
        sums_[one.index].value[start + i] += uses_[slice.n] * output.value[i];
        sums_[one.index].radius[start + i] += uses_[slice.n] * output.radius[i];
      }
    }
  }

  // An empty batch has no slice to store them with, and a sum over it may still read them.
  void store_shared_inputs() {
    for (const Sliced& one : pattern_.operands) {
      if (one.written || one.axes.batch) continue;
      for (std::int64_t c = 0; c < (one.axes.channel ? pattern_.stored_channels() : 1); ++c)
        upload(data_[one.index].values, pattern_.start_of(one, 0, c), input_slice(one, 0, c));
    }
  }

  void finish(const Sliced& one) {
    const StoredSlices& stored = data_[one.index];
    upload(stored.values, 0, sums_[one.index].value);
    upload(stored.radii, 0, sums_[one.index].radius);
    if (!stored.answer) return;
    for (std::int64_t n = 0; n < one.length(one.axes.batch); ++n) {
      for (std::int64_t c = 0; c < one.length(one.axes.channel); ++c)
        upload(stored.answer, pattern_.start_of(one, n, c), one.slice_of(given_->values[one.index], n, c));
    }
  }

  Device& device_;
  const Reference& reference_;
  const Problem& problem_;
  const KnownAnswer* given_;
  SlicePattern pattern_;
  int inputs_;
  std::vector<Draw> draws_;      // by input
  std::vector<double> uses_;     // by stored sample
  std::vector<Intervals> sums_;  // by operand, for the outputs that are sums over the batch
  std::vector<StoredSlices> data_;
};

}  // namespace

std::vector<StoredSlices> make_test_data(Device& device, const Reference& reference, const Problem& problem,
                                         const KnownAnswer* given, bool holes) {
  return TestDataMaker{device, reference, problem, given, holes}.make();
}

std::int64_t test_data_bytes(const Reference& reference, const Problem& problem) {
  const SlicePattern pattern{reference, problem, false};
  std::int64_t values = 0;
  for (const Sliced& one : pattern.operands) values += (one.written ? 2 : 1) * pattern.stored_size(one);
  return values * kDouble;
}

}  // namespace ft
