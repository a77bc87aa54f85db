#include "kernels/common/read_ahead.hpp"

#include "core/arithmetic.hpp"

namespace ft {

void add_read_ahead(Space& space, const Problem& problem, const DeviceInfo& device, bool busy) {
  // Where reads are most of the traffic, a kernel's own loads keep memory busy, and more requests only delay
  // them.
  const std::int64_t in = problem.input().bytes();
  const std::int64_t out = problem.output().bytes();
  const bool helps = in <= 4 << 20 || in * 2 <= out || (busy && in * 4 <= out * 5);
  const bool possible = device.capability() >= 90;
  space.optional_axis("read_ahead", {0, 1}, static_cast<int>(possible && helps));
  space.prefer([=](const Parameters& v) {
    return v.at("read_ahead") == 0 ? !possible || in > 2 << 20 : possible && (helps || in <= 5 * out);
  });
}

ReadAhead read_ahead(const Problem& problem, const Parameters& v, std::int64_t blocks) {
  const Tensor& input = problem.input();
  const std::int64_t share = round_up(ceil_div(input.bytes(), blocks), 128);
  const bool wanted = v.contains("read_ahead") && v.at("read_ahead") == 1;
  if (!wanted || !input.is_dense(input.layout()) || input.alignment < 16 || share > 1 << 20) return {};
  return {input.bytes() / 16 * 16, share};
}

}  // namespace ft
