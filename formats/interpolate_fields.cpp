#include <nlohmann/json.hpp>

#include "formats/operator_fields.hpp"

namespace ft {
namespace {

template <class T>
std::array<T, 2> as_pair(const Fields& fields, const std::string& key, const std::vector<T>& values) {
  if (values.empty() || values.size() > 2) {
    fields.refuse(key, "one number, or [h, w]", "Only the last two axes are resized: leave N and C out.");
  }
  return {values.front(), values.back()};
}

}  // namespace

Operator read_interpolate(const Fields& fields) {
  Interpolate op{.mode = static_cast<Mode>(
                     fields.choice("mode", {"nearest", "nearest-exact", "bilinear linear", "bicubic cubic"})),
                 .align_corners = fields.flag("align_corners"),
                 .antialias = fields.flag("antialias")};
  if (fields.has("size")) op.size = as_pair(fields, "size", fields.integers("size"));
  if (fields.has("scale_factor"))
    op.scale_factor = as_pair(fields, "scale_factor", fields.numbers("scale_factor"));
  return op;
}

Operator read_interpolate_backward(const Fields& fields) {
  Operator op = read_interpolate(fields);
  std::get<Interpolate>(op).backward = true;
  return op;
}

void write_fields(const Interpolate& op, OrderedJson& object) {
  object["mode"] = name_of(op.mode);
  if (op.size) object["size"] = *op.size;
  if (op.scale_factor) object["scale_factor"] = *op.scale_factor;
  object["align_corners"] = op.align_corners;
  object["antialias"] = op.antialias;
}

}  // namespace ft
