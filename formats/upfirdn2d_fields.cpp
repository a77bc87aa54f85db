#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "formats/operator_fields.hpp"

namespace ft {
namespace {

std::array<std::int64_t, 2> read_factors(const Fields& fields, const std::string& key) {
  if (!fields.has(key)) return {1, 1};
  const auto values = fields.integers(key);
  if (values.empty() || values.size() > 2) {
    fields.refuse(key, "one integer, or [x, y]", "Use one number where both axes are alike.");
  }
  return {values.front(), values.back()};
}

std::array<std::int64_t, 4> read_padding(const Fields& fields) {
  if (!fields.has("padding")) return {};
  const auto values = fields.integers("padding");
  const char* expected = "one integer, or [x0, x1, y0, y1]";
  if (values.size() == 1) return {values[0], values[0], values[0], values[0]};
  if (values.size() == 2) {
    fields.refuse(
        "padding", expected,
        fmt::format("Two numbers have two readings. StyleGAN's code means (x, y): write "
                    "[{0}, {0}, {1}, {1}]. Most ports mean (before, after): write [{0}, {1}, {0}, {1}].",
                    values[0], values[1]));
  }
  if (values.size() != 4) fields.refuse("padding", expected, "Give left, right, top and bottom.");
  return {values[0], values[1], values[2], values[3]};
}

}  // namespace

Operator read_upfirdn2d(const Fields& fields) {
  const auto up = read_factors(fields, "up");
  const auto down = read_factors(fields, "down");
  const auto padding = read_padding(fields);
  Upfirdn2d op{.x = {.up = up[0], .down = down[0], .before = padding[0], .after = padding[1]},
               .y = {.up = up[1], .down = down[1], .before = padding[2], .after = padding[3]},
               .flip_filter = fields.flag("flip_filter"),
               .gain = fields.number("gain", 1)};
  if (fields.has("filter_shape")) {
    const auto taps = fields.integers("filter_shape");
    if (taps.empty() || taps.size() > 2) {
      fields.refuse("filter_shape", "[h, w], or [n] for a separable filter", "Leave it out for no filter.");
    }
    op.filter = taps.size() == 1 ? FilterForm::separable : FilterForm::full;
    op.filter_dtype = read_dtype(fields, "filter_dtype");
    op.y.taps = taps.front();
    op.x.taps = taps.back();
  }
  return op;
}

void write_fields(const Upfirdn2d& op, OrderedJson& object) {
  if (op.filter == FilterForm::separable) object["filter_shape"] = OrderedJson::array({op.x.taps});
  if (op.filter == FilterForm::full) object["filter_shape"] = {op.y.taps, op.x.taps};
  if (op.filter_dtype != DType::float32) object["filter_dtype"] = facts(op.filter_dtype).name;
  object["up"] = {op.x.up, op.y.up};
  object["down"] = {op.x.down, op.y.down};
  object["padding"] = {op.x.before, op.x.after, op.y.before, op.y.after};
  object["flip_filter"] = op.flip_filter;
  object["gain"] = op.gain;
}

}  // namespace ft
