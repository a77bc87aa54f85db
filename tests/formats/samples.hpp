// Small records, and a way to look at refusals, for the tests of files and of what reads them.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/errors.hpp"
#include "formats/table.hpp"
#include "tests/support/problems.hpp"

namespace ft {

inline const DeviceIdentity kCard{DeviceKind::cuda, "A card", "sm_90", "nvrtc 13.0"};
inline const DeviceIdentity kOtherCard{DeviceKind::cuda, "Another card", "sm_80", "nvrtc 13.0"};

inline Problem blur(std::int64_t height, std::int64_t width, const std::string& more = "") {
  return problem_from(fmt::format("'op':'upfirdn2d','shape':[1,2,{},{}],'filter_shape':[3,3],'padding':1{}",
                                  height, width, more));
}

inline TableEntry sample_entry(int size, double time_us = 2.5) {
  return {.name = fmt::format("blur-{}", size),
          .problem = blur(size, size),
          .config = {"tiled", {{"tile_w", 64}}},
          .fingerprint = "0123",
          .time_us = time_us,
          .default_us = 3,
          .floor_us = 1.25,
          .error = 0.5};
}

// The message of the InputError that `work` throws.
template <class Work>
std::string refusal_of(const Work& work) try {
  work();
  return "(accepted)";
} catch (const InputError& error) {
  return error.what();
}

template <class... Parts>
auto Says(const Parts&... parts) {
  return testing::AllOf(testing::HasSubstr(parts)...);
}

}  // namespace ft
