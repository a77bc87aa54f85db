// What a family lowers a problem to: launches, constant bytes and a workspace size. Plain data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace ft {

// `file` defines the kernel with FT_KERNEL(Parameters). Its source is that file behind one
// `constexpr int` per constant: numbers only, so no text from a table can become code.
struct GpuKernel {
  std::string name;
  std::string file;
  std::vector<std::pair<std::string, int>> constants;

  [[nodiscard]] std::string source() const;
};

struct Dim3 {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

struct GpuCall {
  GpuKernel kernel;
  Dim3 grid;
  Dim3 block;
  std::int64_t shared_bytes = 0;
};

// Every kernel, on either device, takes these.
struct KernelArguments {
  const void* source;
  const void* weights;
  void* target;
  const void* parameters;
};

// Tasks are independent, and run on any thread in any order.
struct CpuCall {
  void (*task)(const KernelArguments& arguments, std::int64_t index);
  std::int64_t tasks;
};

enum class Operand { none, input, filter, output, workspace, constants };

struct Launch {
  std::variant<GpuCall, CpuCall> call;
  std::vector<std::byte> parameters;
  Operand source = Operand::input;
  Operand weights = Operand::none;
  Operand target = Operand::output;
};

struct Recipe {
  std::vector<Launch> launches;
  std::vector<std::byte> constants;
  std::int64_t workspace_bytes = 0;
  std::string label;  // the configuration, as a profiler shows it

  // Equal for recipes that do the very same thing. Valid within one process.
  [[nodiscard]] std::string digest() const;
};

// Structs of parameters have no padding, so that equal values are equal bytes.
template <class T>
std::vector<std::byte> bytes_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::vector<std::byte> bytes(sizeof value);
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

}  // namespace ft
