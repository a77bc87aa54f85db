// The host's side of stage.cuh.
#pragma once

#include "core/tensor.hpp"
#include "kernels/common/stage.cuh"

namespace ft {

struct Chunking {
  explicit Chunking(const Tensor& input);

  bool shifted;
  int length;  // elements per copy
};

struct StagedWindow {
  std::int64_t planes;
  std::int64_t rows;
  std::int64_t columns;  // to copy, from the aligned start; less the element that a shift adds
  std::int64_t pitch;
};

// Shares the copies out so that the slowest of `threads` has the least to do.
Staging plan_staging(const StagedWindow& window, const Chunking& chunking, std::int64_t threads);

// The pitch of a staged output tile `columns` wide: as misaligned as the rows that it goes to.
std::int64_t staged_output_pitch(const Tensor& output, std::int64_t columns);

}  // namespace ft
