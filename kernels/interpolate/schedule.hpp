// The host's side of schedule.cuh.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/recipe.hpp"
#include "kernels/interpolate/matrix.hpp"
#include "kernels/interpolate/schedule.cuh"

namespace ft {

// Why a march cannot run along this axis, if it cannot.
std::optional<std::string> why_no_march(const AxisRule& rule);

// The outputs of a strip that is about `rows` high in the higher tensor.
std::int64_t strip_outputs(const AxisRule& rule, std::int64_t rows);

// No less than a Schedule's shared_bytes.
std::int64_t most_schedule_bytes(const AxisRule& rule, std::int64_t strip_outputs, DType dtype);

// Starts `constants` with the tables, and gives `kernel` the constants of schedule.cuh.
Schedule write_schedule(const AxisRule& rule, std::int64_t strip_outputs, int ahead, DType dtype,
                        GpuKernel& kernel, std::vector<std::byte>& constants);

}  // namespace ft
