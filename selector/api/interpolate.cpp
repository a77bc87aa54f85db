// The interpolate functions of firtune.h.

#include "selector/api/calls.hpp"

namespace ft {

Problem problem_of(const firtune_interpolate& c, const firtune_tensor& input) {
  check_range("mode", c.mode, FIRTUNE_NEAREST, FIRTUNE_BICUBIC,
              "Use FIRTUNE_NEAREST, FIRTUNE_NEAREST_EXACT, FIRTUNE_BILINEAR or FIRTUNE_BICUBIC.");
  Interpolate op{.backward = c.backward != 0,
                 .mode = static_cast<Mode>(c.mode),
                 .align_corners = c.align_corners != 0,
                 .antialias = c.antialias != 0};
  if (c.size[0] != 0 || c.size[1] != 0) op.size = {c.size[0], c.size[1]};
  if (c.scale_factor[0] != 0 || c.scale_factor[1] != 0)
    op.scale_factor = {c.scale_factor[0], c.scale_factor[1]};
  if (!op.backward) return problem_from_c(op, input.sizes, input);
  for (const std::int64_t length : c.input_size) {
    check_range("input_size", length, 1, kMaxAxisLength,
                "A backward needs the H and W of the forward's input.");
  }
  return problem_from_c(op, Shape{input.sizes[0], input.sizes[1], c.input_size[0], c.input_size[1]}.data(),
                        input);
}

}  // namespace ft

using namespace ft;  // NOLINT(google-build-using-namespace): these must stand outside it

firtune_status firtune_interpolate_output(const firtune_interpolate* op, const firtune_tensor* input,
                                          firtune_tensor* output) {
  return guarded([&] {
    write_struct(to_c(problem_of(read_struct(op, "op"), read_struct(input, "input")).output), output,
                 "output");
  });
}

firtune_status firtune_interpolate_adjoint(const firtune_interpolate* op, const firtune_tensor* input,
                                           firtune_interpolate* adjoint) {
  return guarded([&] {
    firtune_interpolate c = read_struct(op, "op");
    const Shape shape = problem_of(c, read_struct(input, "input")).shape();
    c.backward = c.backward == 0 ? 1 : 0;
    c.input_size[0] = c.backward * shape[2];
    c.input_size[1] = c.backward * shape[3];
    write_struct(c, adjoint, "adjoint");
  });
}

firtune_status firtune_plan_interpolate(firtune_selector* selector, const firtune_interpolate* op,
                                        const firtune_tensor* input, const firtune_tensor* output,
                                        int32_t device, const firtune_plan_options* options,
                                        firtune_plan** plan) {
  return make_plan(selector, op, input, output, device, options, plan);
}
