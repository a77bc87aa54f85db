// The upfirdn2d functions of firtune.h.

#include "selector/api/calls.hpp"

namespace ft {
namespace {

Upfirdn2d from_c(const firtune_upfirdn2d& c) {
  if (c.filter_rank < 0 || c.filter_rank > 2) {
    throw InputError{{.field = "filter_rank",
                      .value = std::to_string(c.filter_rank),
                      .expected = "0, 1 or 2",
                      .remedy = "Use 2 for [h, w], 1 for a separable filter, or 0 for none."}};
  }
  Upfirdn2d op{.x = {.up = c.up[0], .down = c.down[0], .before = c.padding[0], .after = c.padding[1]},
               .y = {.up = c.up[1], .down = c.down[1], .before = c.padding[2], .after = c.padding[3]},
               .filter = static_cast<FilterForm>(c.filter_rank),
               .flip_filter = c.flip_filter != 0,
               .gain = c.gain};
  if (c.filter_rank > 0) {
    op.filter_dtype = dtype_from_c(c.filter_dtype, "filter_dtype");
    op.y.taps = c.filter_shape[0];
    op.x.taps = c.filter_shape[c.filter_rank - 1];
  }
  return op;
}

// C fills what a program leaves out with zeros, which in these two fields would be valid and wrong.
void check_nothing_left_out(const firtune_upfirdn2d& c) {
  if (c.gain == 0 && c.gain_is_set == 0) {
    throw InputError{
        {.field = "gain",
         .value = "0, as when it is left out",
         .expected = "a gain, or gain_is_set",
         .remedy = "Set gain to 1 for no scaling. For an output of zeros, set gain_is_set to 1."}};
  }
  if (c.filter_rank == 0 && std::max(c.filter_shape[0], c.filter_shape[1]) > 1) {
    throw InputError{
        {.field = "filter_rank",
         .value = "0, as when it is left out",
         .expected = "1 or 2, since filter_shape is given",
         .remedy = "Use 2 for [h, w] or 1 for a separable filter. For none, zero filter_shape."}};
  }
}

}  // namespace

Problem problem_of(const firtune_upfirdn2d& op, const firtune_tensor& input) {
  check_nothing_left_out(op);
  return problem_from_c(from_c(op), input.sizes, input);
}

}  // namespace ft

using namespace ft;  // NOLINT(google-build-using-namespace): these must stand outside it

firtune_status firtune_upfirdn2d_output(const firtune_upfirdn2d* op, const firtune_tensor* input,
                                        firtune_tensor* output) {
  return guarded([&] {
    firtune_upfirdn2d c = read_struct(op, "op");
    c.gain_is_set = 1;  // the sizes do not depend on it
    write_struct(to_c(problem_of(c, read_struct(input, "input")).output), output, "output");
  });
}

firtune_status firtune_upfirdn2d_adjoint(const firtune_upfirdn2d* op, const firtune_tensor* input,
                                         firtune_upfirdn2d* adjoint) {
  return guarded([&] {
    firtune_upfirdn2d c = read_struct(op, "op");
    const Problem problem = problem_of(c, read_struct(input, "input"));
    const Upfirdn2d back = problem.as<Upfirdn2d>().adjoint(problem.shape());
    std::swap(c.up, c.down);
    std::copy_n(Shape{back.x.before, back.x.after, back.y.before, back.y.after}.begin(), 4, c.padding);
    c.flip_filter = back.flip_filter ? 1 : 0;
    c.gain_is_set = 1;
    write_struct(c, adjoint, "adjoint");
  });
}

firtune_status firtune_plan_upfirdn2d(firtune_selector* selector, const firtune_upfirdn2d* op,
                                      const firtune_tensor* input, const firtune_tensor* output,
                                      int32_t device, const firtune_plan_options* options,
                                      firtune_plan** plan) {
  const firtune_status status = make_plan(selector, op, input, output, device, options, plan);
  if (status == FIRTUNE_OK && op->struct_size < sizeof *op && op->gain == 0 &&
      !selector->warned_of_gain.exchange(true)) {
    selector->warn("gain is 0, so the output is all zeros. If it was left out, set it to 1.");
  }
  return status;
}
