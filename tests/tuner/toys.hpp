// Families that run nothing, for tests of what chooses among them.
#pragma once

#include "kernels/catalog.hpp"
#include "operators/builtin.hpp"
#include "tests/formats/samples.hpp"

namespace ft {

// `x` and `y` are 1, 2, 4 ... 2048, and 1 by default; `x` is at most the problem's width. Its kernel depends
// on them, and on whether the width is odd.
inline Family toy_family(const std::string& name, bool deterministic = true) {
  const auto space = [](const Problem& problem, const DeviceInfo&) {
    std::vector<int> values;
    for (int value = 1; value <= 2048; value *= 2) values.push_back(value);
    Space result;
    result.axis("x", values, 1);
    result.axis("y", values, 1);
    result.require("x fits",
                   [width = problem.input().width()](const Parameters& v) { return v.at("x") <= width; });
    return result;
  };
  const auto lower = [name](const Problem& problem, const Parameters& v, const DeviceInfo&) {
    const int odd = static_cast<int>(problem.input().width() % 2);
    return Recipe{{{GpuCall{{name, "toy.cuh", {{"kX", v.at("x")}, {"kY", v.at("y")}, {"kOdd", odd}}}}}}};
  };
  return {.name = name,
          .operators = {"upfirdn2d", "interpolate", "interpolate_backward"},
          .deterministic = deterministic,
          .space = space,
          .lower = lower};
}

inline Config toy(int x, int y = 1, const std::string& family = "toy") {
  return {family, {{"x", x}, {"y", y}}};
}

// "toy", the default; "atomic", which is not deterministic; and "customary", the stock one.
inline Catalog toy_catalog(std::string_view source = "") {
  Sources sources;
  sources.add(std::vector<EmbeddedFile>{{"toy.cuh", source}});
  Family stock = toy_family("customary");
  stock.stock = true;
  return {builtin_operators(), {toy_family("toy"), toy_family("atomic", false), stock}, sources};
}

}  // namespace ft
