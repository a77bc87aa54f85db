#include "kernels/resize_image/passes.hpp"

#include "core/arithmetic.hpp"

namespace ft {
namespace {

constexpr int kLargestPixel = 4;

Shape padded(const Shape& sizes) {
  return {sizes[0], sizes[1], round_up(sizes[2], 4), round_up(sizes[3], 16)};
}

Tensor workspace_image(const Problem& problem, const Shape& sizes) {
  const std::optional<int> pixel = pixel_bytes(problem);
  const Layout layout = pixel ? (*pixel > 1 ? Layout::nhwc : Layout::nchw) : problem.layout();
  return Tensor{.dtype = DType::uint8, .sizes = sizes}.with_strides(dense_strides(padded(sizes), layout),
                                                                    "strides");
}

std::vector<ImagePass> passes_of(const Problem& problem) {
  const Tensor& input = problem.input();
  const Tensor& output = problem.output();
  if (input.height() == output.height() || input.width() == output.width())
    return {{input.width() == output.width() ? 2 : 3, input, output, Binding::input(), Binding::output()}};
  const int axis = problem.as<ResizeImage>().height_goes_first(input.sizes) ? 2 : 3;
  Shape sizes = input.sizes;
  sizes[axis] = output.sizes[axis];
  const Tensor between = workspace_image(problem, sizes);
  return {{axis, input, between, Binding::input(), Binding::workspace()},
          {5 - axis, between, output, Binding::workspace(), Binding::output()}};
}

}  // namespace

Recipe recipe_of_passes(const Problem& problem, const PassLowering& lower) {
  Recipe recipe;
  for (const ImagePass& pass : passes_of(problem)) {
    Launch& launch =
        recipe.launches.emplace_back(lower(pass, ImageWeights{problem, pass.axis}, recipe.constants));
    launch.arguments = {pass.source, Binding::constants(), pass.target};
    if (pass.writes_workspace())
      recipe.workspace_bytes = Tensor{.sizes = padded(pass.to.sizes)}.elements() + 640;
  }
  return recipe;
}

std::optional<int> pixel_bytes(const Problem& problem) {
  const auto both_have = [&](std::int64_t pixel) {
    const auto has = [&](const Tensor& t) {
      return (t.width() == 1 || t.strides[3] == pixel) && (pixel == 1 || t.strides[1] == 1);
    };
    return pixel <= kLargestPixel && has(problem.input()) && has(problem.output());
  };
  if (const std::int64_t channels = problem.input().channels(); both_have(channels))
    return static_cast<int>(channels);
  return both_have(1) ? std::optional{1} : std::nullopt;
}

std::optional<std::string> why_not_lines(const Problem& problem) {
  if (!pixel_bytes(problem)) return "it needs contiguous rows, planar or of up to 4 interleaved channels";
  return {};
}

ByteLines lines_of(const Tensor& tensor, int pixel) {
  return {.batch_stride = tensor.strides[0],
          .plane_stride = tensor.strides[1],
          .row_stride = tensor.strides[2],
          .lowest = tensor.lowest(),
          .end = tensor.lowest() + tensor.span(),
          .height = static_cast<int>(tensor.height()),
          .row_bytes = static_cast<int>(tensor.width() * pixel)};
}

std::int64_t most_columns(const Problem& problem, std::int64_t count) {
  const std::int64_t inputs = problem.input().width();
  return std::min(
      ceil_div((count - 1) * inputs, problem.output().width()) + 1 + ImageWeights::most_taps(problem, 3),
      inputs);
}

}  // namespace ft
