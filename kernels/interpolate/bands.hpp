// The host's side of bands.cuh, and what else the resize families share.
#pragma once

#include <functional>

#include "device/recipe.hpp"
#include "kernels/interpolate/bands.cuh"
#include "kernels/interpolate/matrix.hpp"

namespace ft {

class BandBuilder {
 public:
  // Blocks start at multiples of `vector` inputs. The last may end as far past the inputs as makes whole
  // vectors.
  BandBuilder(const AxisRule& rule, int group, int vector = 1);

  // The shortest that serves every group.
  [[nodiscard]] int span() const { return bands_.span; }

  // Appends the weights to `constants`, in the type of the sums, each block padded to a multiple of `batch`.
  // With `groups_adjacent`, neighbouring groups' weights for one tap are adjacent; else one group's taps are.
  Bands write(DType dtype, int batch, bool groups_adjacent, std::vector<std::byte>& constants) const;

 private:
  AxisRule rule_;
  BandedMatrix matrix_;
  int group_;
  Bands bands_{};
};

// The length of equal batches, each at most `most`, that cover `total` with the least padding.
int batch_length(std::int64_t total, std::int64_t most);

// The shortest chunk of whole vectors that holds `wanted` inputs, or else the longest up to `most`. There are
// few lengths, so that changing sizes need few kernels.
int chunk_for(std::int64_t wanted, int vector, int most);

// The most inputs under `groups` groups, in whole vectors.
std::int64_t widest_window(const Bands& bands, std::int64_t groups, int vector);

}  // namespace ft
