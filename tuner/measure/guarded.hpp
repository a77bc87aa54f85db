// Device memory for one operand, with a band of poison before and after it.
#pragma once

#include "core/integers.hpp"
#include "core/tensor.hpp"
#include "device/device.hpp"

namespace ft {

struct Guarded {
  // The first element is aligned as promised and, below 16 bytes, no better.
  Guarded(Device& device, const Tensor& tensor, std::int64_t guard_bytes) {
    const std::int64_t size = size_of(tensor.dtype);
    first =
        round_up(guard_bytes - tensor.lowest() * size, kFullAlignment) + tensor.alignment % kFullAlignment;
    bytes = first + (tensor.lowest() + tensor.span()) * size + guard_bytes;
    memory = device.allocate(bytes);
  }

  // A plain run of `count` values.
  Guarded(Device& device, DType dtype, std::int64_t count, std::int64_t guard_bytes,
          int alignment = kFullAlignment)
      : Guarded{device, {dtype, {1, 1, 1, count}, {0, 0, 0, 1}, alignment}, guard_bytes} {}

  [[nodiscard]] std::byte* data() const { return memory.get() + first; }

  Buffer memory;
  std::int64_t first;  // in bytes from the start of `memory`
  std::int64_t bytes;  // all of it
};

}  // namespace ft
