// Between the C API's structs and firtune's own types. Bad values throw InputError.
#pragma once

#include <firtune/firtune.h>

#include <algorithm>
#include <cstring>

#include "core/problem.hpp"

namespace ft {

// Refuses a null pointer, a size below `known_size`, and fields of a later release that are not zero.
// Once a struct grows, its first size takes the place of `known_size` as the least.
void check_struct(const void* given, std::size_t known_size, const char* name);

// The caller's struct, as this release knows it.
template <class Struct>
Struct read_struct(const Struct* given, const char* name) {
  if (given == nullptr || given->struct_size != sizeof(Struct)) check_struct(given, sizeof(Struct), name);
  Struct value = *given;
  value.struct_size = sizeof value;
  return value;
}

// Fills the caller's struct, and zeroes any fields of a later release.
template <class Struct>
void write_struct(Struct value, Struct* given, const char* name) {
  if (given == nullptr || given->struct_size < sizeof(Struct)) check_struct(given, sizeof(Struct), name);
  value.struct_size = given->struct_size;
  std::memset(given, 0, value.struct_size);
  *given = value;
}

DType dtype_from_c(std::int32_t code, const char* field);
firtune_tensor to_c(const Tensor& tensor);

// `shape` is the forward's input. The output is dense, in the input's memory format.
Problem problem_from_c(const Operator& op, const int64_t* shape, const firtune_tensor& input);
void set_output(Problem& problem, const firtune_tensor& output);

// Each in the file of its operator.
Problem problem_of(const firtune_upfirdn2d& op, const firtune_tensor& input);
Problem problem_of(const firtune_interpolate& op, const firtune_tensor& input);

}  // namespace ft
