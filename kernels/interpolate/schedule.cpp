#include "kernels/interpolate/schedule.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/arithmetic.hpp"
#include "kernels/common/views.hpp"

namespace ft {
namespace {

// The matrix down, in the order in which a march meets it.
class MarchOrder {
 public:
  explicit MarchOrder(const AxisRule& rule)
      : matrix_{rule}, scatters_{rule.inputs > rule.outputs}, finished_(rule.inputs) {
    int last = 0;
    int leaves = 0;
    for (std::int64_t o = 0; o < rule.outputs; ++o) {
      const std::int64_t length = std::ssize(matrix_.row(o));
      if (length > 0) last = std::max(last, static_cast<int>(matrix_.first(o) + length - 1));
      last_rows_.push_back(last);
      leaves = scatters_ ? std::max(last, leaves) + 1 : last;
      if (leaves < rule.inputs) ++finished_[leaves];
    }
    std::partial_sum(finished_.begin(), finished_.end(), finished_.begin());
    for (std::int64_t o = 0; o < rule.outputs; ++o) {
      if (matrix_.row(o).empty()) continue;
      const std::int64_t first = matrix_.first(o);
      window_ =
          std::max(window_, static_cast<int>(scatters_ ? o - finished_[first] : last_rows_[o] - first) + 1);
    }
    if (window_ < 4) window_ += window_ % 2;  // so that changing sizes need fewer kernels
  }

  [[nodiscard]] bool scatters() const { return scatters_; }
  [[nodiscard]] int window() const { return window_; }
  [[nodiscard]] int stride() const { return static_cast<int>(std::bit_ceil<unsigned>(window_)); }
  [[nodiscard]] const std::vector<int>& finished() const { return finished_; }

  [[nodiscard]] std::vector<Strip> strips(std::int64_t outputs) const {
    std::vector<Strip> all;
    for (std::int64_t top = 0; top < std::ssize(last_rows_); top += outputs) {
      const std::int64_t bottom = std::min(top + outputs, std::ssize(last_rows_));
      int first = last_rows_[top];
      for (std::int64_t o = top; o < bottom; ++o) {
        if (!matrix_.row(o).empty()) first = std::min(first, static_cast<int>(matrix_.first(o)));
      }
      all.push_back({first, last_rows_[bottom - 1] + 1 - first, finished_[first]});
    }
    return all;
  }

  template <class Sum>
  [[nodiscard]] std::vector<Sum> weights() const {
    std::vector<Sum> table(std::max(finished_.size(), last_rows_.size()) * stride());
    for (std::int64_t o = 0; o < std::ssize(last_rows_); ++o) {
      std::int64_t i = matrix_.first(o);
      for (const double weight : matrix_.row(o)) {
        table[scatters_ ? i * stride() + o - finished_[i]
                        : o * stride() + window_ - 1 - (last_rows_[o] - i)] = static_cast<Sum>(weight);
        ++i;
      }
    }
    return table;
  }

 private:
  BandedMatrix matrix_;
  bool scatters_;
  std::vector<int> last_rows_;  // per output, the last input of it or of any before it
  std::vector<int> finished_;
  int window_ = 1;
};

}  // namespace

std::optional<std::string> why_no_march(const AxisRule& rule) {
  if (rule.is_sparse()) return "it reads every row, and this resize skips most";
  return {};
}

std::int64_t strip_outputs(const AxisRule& rule, std::int64_t rows) {
  return even_part(rule.outputs, rows * rule.outputs / std::max(rule.inputs, rule.outputs));
}

std::int64_t most_schedule_bytes(const AxisRule& rule, std::int64_t strip_outputs, DType dtype) {
  return std::max(rule.reach(strip_outputs + 2) + 4, strip_outputs) * (8 * size_of(accumulator(dtype)) + 4) +
         32;
}

Schedule write_schedule(const AxisRule& rule, std::int64_t strip_outputs, int ahead, DType dtype,
                        GpuKernel& kernel, std::vector<std::byte>& constants) {
  const MarchOrder order{rule};
  kernel.constants.insert(kernel.constants.end(), {{"kAhead", ahead},
                                                   {"kScatter", order.scatters()},
                                                   {"kWindow", order.window()},
                                                   {"kStride", order.stride()}});
  const std::vector<Strip> strips = order.strips(strip_outputs);
  const std::int64_t rows = std::ranges::max(strips, {}, &Strip::rows).rows;
  const std::int64_t weight_bytes =
      (order.scatters() ? rows : strip_outputs) * order.stride() * size_of(accumulator(dtype));
  append(strips, constants);
  return {.strips = Divisor::of(std::ssize(strips)),
          .strip_outputs = static_cast<int>(strip_outputs),
          .finished = append(order.finished(), constants),
          .down = dtype == DType::float64 ? append(order.weights<double>(), constants)
                                          : append(order.weights<float>(), constants),
          .shared_finished = static_cast<int>(weight_bytes),
          .shared_bytes = static_cast<int>(round_up(weight_bytes + rows * 4, 16))};
}

}  // namespace ft
