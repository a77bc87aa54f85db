/* Stretches two samples to three, through the C API. */

#include <firtune/firtune.h>
#include <stdio.h>

int main(void) {
  const float x[2] = {2, 4};
  float y[3] = {0};
  const firtune_interpolate op = {
      .struct_size = sizeof op, .mode = FIRTUNE_BILINEAR, .align_corners = 1, .size = {1, 3}};
  const firtune_tensor input = {
      .struct_size = sizeof input, .dtype = FIRTUNE_FLOAT32, .sizes = {1, 1, 1, 2}, .strides = {2, 2, 2, 1}};
  const firtune_run_arguments arguments = {.struct_size = sizeof arguments, .input = x, .output = y};
  firtune_tensor output = {.struct_size = sizeof output};
  firtune_selector* selector = NULL;
  firtune_plan* plan = NULL;

  firtune_status status = firtune_interpolate_output(&op, &input, &output);
  output.alignment = 0; /* y is aligned only as a float is */
  if (status == FIRTUNE_OK) status = firtune_selector_create(NULL, &selector);
  if (status == FIRTUNE_OK)
    status = firtune_plan_interpolate(selector, &op, &input, &output, FIRTUNE_CPU, NULL, &plan);
  if (status == FIRTUNE_OK) status = firtune_plan_run(plan, &arguments);
  if (status == FIRTUNE_OK) {
    printf("%g %g %g\n", y[0], y[1], y[2]);
  } else {
    fprintf(stderr, "%s\n", firtune_last_error());
  }
  firtune_plan_release(plan);
  firtune_selector_destroy(selector);
  return status;
}
