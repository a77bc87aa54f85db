// The process in which candidates are compiled, checked and timed.
//
// It greets the tuner with its device, or with "refusal". Then each request, a line of JSON with "do" and
// "problem", gets an outcome back. "do" is "expect" (with "trials"), "prepare" or "evaluate" (with a trial's
// fields). Both sides are the same program, so this form has no version.
#pragma once

#include <functional>
#include <memory>

#include "kernels/catalog.hpp"

namespace ft {

// Answers on standard input, which is a channel, until that closes.
void serve_tuner(const Catalog& catalog, const std::function<std::unique_ptr<Device>()>& open_device);

}  // namespace ft
