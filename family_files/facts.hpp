// What a family file's expressions may know of a problem and a device, by name.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "device/device.hpp"
#include "family_files/expression.hpp"
#include "family_files/resize_tables.hpp"

namespace ft {

// A problem on a device. For one thread.
class Subject {
 public:
  Subject(Problem problem, DeviceInfo device) : problem{std::move(problem)}, device{std::move(device)} {}

  [[nodiscard]] const ResizeTable& table(int side) const;

  const Problem problem;
  const DeviceInfo device;

 private:
  mutable std::array<std::optional<ResizeTable>, kResizeSides.size()> tables_;
};

using Facts = std::map<std::string, std::function<Number(const Subject&)>>;

// docs/kernels/families.md lists them. Those of the device begin with "device.".
Facts facts_of(const Operator& op);

// An operand's sizes and strides, as the kernel's firtune::Layout holds them. Past its rank, an axis has a
// length of 1; one that is absent has no elements.
struct OperandLayout {
  explicit OperandLayout(const std::optional<Tensor>& tensor);

  std::array<std::int64_t, kMaxRank> shape{};
  std::array<std::int64_t, kMaxRank> stride{};
};

// An operand that is absent counts as float32, so that code which names its type still compiles.
DType dtype_of(const std::optional<Tensor>& tensor);

}  // namespace ft
