// The families of resize_image.

#include "kernels/default_rule.hpp"
#include "operators/resize_image.hpp"

namespace ft {

Family resize_image_packed();
Family resize_image_cpu_strips();
Family resize_image_direct(DeviceKind device);

namespace {

Facts facts_of(const Problem& problem) {
  const auto step = [&](int axis) {
    return static_cast<double>(problem.input().sizes[axis]) /
           static_cast<double>(problem.output().sizes[axis]);
  };
  return {{"radius", problem.as<ResizeImage>().radius()}, {"step_x", step(3)}, {"step_y", step(2)}};
}

}  // namespace

// On the CPU, the default is the first that supports the problem.
std::vector<Family> resize_image_families() {
  static const auto& rule = *new DefaultRule{"resize_image", facts_of};
  return rule.govern({resize_image_packed(), resize_image_direct(DeviceKind::cuda), resize_image_cpu_strips(),
                      resize_image_direct(DeviceKind::cpu)});
}

}  // namespace ft
