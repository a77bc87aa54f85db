#include "selector/api/structs.hpp"

#include <fmt/format.h>

#include "core/errors.hpp"

namespace ft {
namespace {

// By the C API's number.
constexpr std::array kPublicDTypes{DType::float32, DType::float16, DType::bfloat16, DType::float64};

std::size_t struct_size_of(const void* given) { return *static_cast<const std::size_t*>(given); }

Shape shape_of(const int64_t* values) { return {values[0], values[1], values[2], values[3]}; }

Tensor aligned_as(const Tensor& tensor, const firtune_tensor& given, std::string_view field) {
  return tensor.with_alignment(given.alignment == 0 ? size_of(tensor.dtype) : given.alignment, field);
}

void check_matches(const firtune_tensor& given, const Tensor& wanted, const char* name) {
  const DType dtype = dtype_from_c(given.dtype, name);
  if (dtype == wanted.dtype && shape_of(given.sizes) == wanted.sizes) return;
  throw InputError{{.field = name,
                    .value = fmt::format("{} {}", facts(dtype).name, to_string(shape_of(given.sizes))),
                    .expected = fmt::format("{} {}", facts(wanted.dtype).name, to_string(wanted.sizes)),
                    .remedy = "Give the type and the sizes that follow from the operator."}};
}

}  // namespace

DType dtype_from_c(std::int32_t code, const char* field) {
  if (code >= 0 && code < std::ssize(kPublicDTypes)) return kPublicDTypes.at(code);
  throw InputError{{.field = field,
                    .value = std::to_string(code),
                    .expected = "a number from 0 to 3",
                    .remedy = "Use FIRTUNE_FLOAT32, FIRTUNE_FLOAT16, FIRTUNE_BFLOAT16 or FIRTUNE_FLOAT64."}};
}

std::size_t known_bytes(const void* given, std::size_t first_size, std::size_t known_size, const char* name) {
  constexpr std::size_t kLargestPlausible = 4096;
  const std::size_t size = given == nullptr ? 0 : struct_size_of(given);
  if (size >= first_size && size <= kLargestPlausible && size % sizeof size == 0)
    return std::min(size, known_size);
  throw InputError{{.field = given == nullptr ? name : fmt::format("{}.struct_size", name),
                    .value = given == nullptr ? "null" : std::to_string(size),
                    .expected = fmt::format("a struct of {} bytes", known_size),
                    .remedy = "Zero the struct, then set struct_size to its sizeof."}};
}

void check_later_fields(const void* given, std::size_t known_size, const char* name) {
  const std::size_t size = struct_size_of(given);
  const auto* bytes = static_cast<const unsigned char*>(given);
  const auto is_zero = [](unsigned char byte) { return byte == 0; };
  if (size <= known_size || std::all_of(bytes + known_size, bytes + size, is_zero)) return;
  throw InputError{{.field = name,
                    .value = "using fields of a later release",
                    .expected = "zeros in those",
                    .remedy = "Run with the libfirtune that the program was built against, or a later one."}};
}

firtune_tensor to_c(const Tensor& tensor) {
  const auto code =
      std::find(kPublicDTypes.begin(), kPublicDTypes.end(), tensor.dtype) - kPublicDTypes.begin();
  firtune_tensor c{.dtype = static_cast<std::int32_t>(code), .alignment = tensor.alignment};
  const Shape strides = dense_strides(tensor.sizes, tensor.layout());
  for (int axis = 0; axis < 4; ++axis) {
    c.sizes[axis] = tensor.sizes[axis];
    c.strides[axis] = tensor.sizes[axis] > 1 ? tensor.strides[axis] : strides[axis];
  }
  return c;
}

Problem problem_from_c(const Operator& op, const int64_t* shape, const firtune_tensor& input) {
  const Tensor given{.dtype = dtype_from_c(input.dtype, "input.dtype"), .sizes = shape_of(input.sizes)};
  check_shape(given.sizes, "input.sizes");
  const Tensor strided = given.with_strides(shape_of(input.strides), "input.strides");
  // With one pixel, only the strides of the unit axes tell channels-last from planar.
  const bool one_pixel_nhwc =
      given.plane_size() == 1 && given.channels() > 1 && input.strides[3] == given.channels();
  Problem problem =
      Problem::dense(op, given.dtype, shape_of(shape), one_pixel_nhwc ? Layout::nhwc : strided.layout());
  check_matches(input, problem.input, "input");
  problem.input = aligned_as(strided, input, "input.alignment");
  return problem;
}

void set_output(Problem& problem, const firtune_tensor& output) {
  check_matches(output, problem.output, "output");
  problem.set_output_strides(shape_of(output.strides), "output.strides");
  problem.output = aligned_as(problem.output, output, "output.alignment");
}

}  // namespace ft
