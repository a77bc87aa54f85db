// Runs the passes of survey.cuh on a device.
#pragma once

#include "core/tensor.hpp"
#include "device/device.hpp"
#include "tuner/measure/survey.cuh"

namespace ft {

// The built-in kernels' sources, and those that measuring needs.
Sources measuring_sources();

// Which planes of a tensor hold the same values, but for a factor.
struct PlanePattern {
  std::int64_t per_image;    // what a step along N adds to a plane's number; 0 where the input repeats
  std::int64_t per_channel;  // the same along C
  std::int64_t period;
};

// The parameters to walk `tensor`, whose first element is at `data`.
SurveyParams tensor_survey(const Tensor& tensor, void* data, const PlanePattern& pattern);

class Surveyor {
 public:
  explicit Surveyor(Device& device);

  Findings run(SurveyJob job, DType dtype, SurveyParams params);
  Findings scan(void* data, std::int64_t bytes);

 private:
  Device& device_;
  std::int64_t most_parts_;
  Buffer parts_;
};

}  // namespace ft
