// An operator that only the tests know. With u = gain * input + bias, on a tensor of rank 2 to 5:
//
//   output = u * |u|
//   mask   = 255 where u > 0, else 0; uint8
//   total  = for each channel, the sum of the output over the batch and space; float32
//
// The bias is optional, and has a value for each channel.
#pragma once

#include "cli/commands.hpp"

namespace ft {

const Operator& toy_operator();

struct Toy {
  enum : int { kInput, kBias, kOutput, kMask, kTotal };  // the operands

  bool has_bias = false;
  double gain = 1;
};

Reference toy_reference();

// On each kind of device, "by_channel", and a family "fault_..." for each fault of toy.cuh.
std::vector<Family> toy_families();

// What is built in, and the toy.
Registry registry_with_toy();

}  // namespace ft
