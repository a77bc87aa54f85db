// resize_image as one or two passes, each along one axis. Between two, the image is in the workspace.
#pragma once

#include <functional>

#include "kernels/family.hpp"
#include "kernels/resize_image/lines.cuh"
#include "kernels/resize_image/weights.hpp"

namespace ft {

struct ImagePass {
  [[nodiscard]] bool along_rows() const { return axis == 3; }
  // There its rows are aligned to 16 bytes, its planes have room for a multiple of 4
  // rows, and 640 more bytes may be read at its end.
  [[nodiscard]] bool reads_workspace() const { return source == Binding::workspace(); }
  [[nodiscard]] bool writes_workspace() const { return target == Binding::workspace(); }

  int axis;
  Tensor from;
  Tensor to;
  Binding source;
  Binding target;
};

// Appends its tables to `constants`. Its arguments are bound for it: the source, the constants and the
// target.
using PassLowering =
    std::function<Launch(const ImagePass&, const ImageWeights&, std::vector<std::byte>& constants)>;

Recipe recipe_of_passes(const Problem& problem, const PassLowering& lower);

// The bytes in a pixel, where both operands have contiguous rows of small pixels: 1 if they are planar.
std::optional<int> pixel_bytes(const Problem& problem);
std::optional<std::string> why_not_lines(const Problem& problem);
ByteLines lines_of(const Tensor& tensor, int pixel);

// About the most inputs of a row under `count` neighbouring outputs, and never too few.
std::int64_t most_columns(const Problem& problem, std::int64_t count);

}  // namespace ft
