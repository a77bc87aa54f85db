// Between the C API's structs and firtune's own types. Bad values throw InputError.
#pragma once

#include <firtune/firtune.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "core/problem.hpp"

namespace ft {

// The size that a struct had when it first appeared. Programs that were built then still pass it.
template <class Struct>
inline constexpr std::size_t kFirstSize = sizeof(Struct);
template <>
inline constexpr std::size_t kFirstSize<firtune_upfirdn2d> = offsetof(firtune_upfirdn2d, gain_is_set);
template <>
inline constexpr std::size_t kFirstSize<firtune_plan_info> = offsetof(firtune_plan_info, table);

// How many of the caller's bytes this release knows. Refuses a null pointer, and a size that no release has.
std::size_t known_bytes(const void* given, std::size_t first_size, std::size_t known_size, const char* name);
// Refuses fields of a later release that are not zero.
void check_later_fields(const void* given, std::size_t known_size, const char* name);

// The caller's struct, as this release knows it.
template <class Struct>
Struct read_struct(const Struct* given, const char* name) {
  if (given != nullptr && given->struct_size == sizeof(Struct)) return *given;
  Struct value{};
  std::memcpy(&value, given, known_bytes(given, kFirstSize<Struct>, sizeof value, name));
  check_later_fields(given, sizeof value, name);
  // A program that was built without the flag has no other way to ask for a gain of 0.
  if constexpr (std::is_same_v<Struct, firtune_upfirdn2d>) {
    if (value.struct_size < sizeof value) value.gain_is_set = 1;
  }
  value.struct_size = sizeof value;
  return value;
}

// Fills the fields that both sides know. The size may be an uninitialised one, so it can only shorten that.
template <class Struct>
void write_struct(Struct value, Struct* given, const char* name) {
  const std::size_t bytes = known_bytes(given, kFirstSize<Struct>, sizeof value, name);
  value.struct_size = given->struct_size;
  std::memcpy(given, &value, bytes);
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
