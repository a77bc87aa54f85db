// The functions of firtune.h that make a problem of any operator, and describe it.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/text.hpp"
#include "formats/problem_json.hpp"
#include "selector/api/calls.hpp"

namespace ft {
namespace {

// By the C API's number.
constexpr std::array kPublicDTypes{DType::float32, DType::float16, DType::bfloat16, DType::float64,
                                   DType::uint8};

constexpr std::int64_t kMostItems = 1024;  // fields, operands, or values in one field

static_assert(FIRTUNE_MAX_RANK == kMaxRank);

DType dtype_of(const firtune_operand& given, const std::string& name) {
  check_range(name + ".dtype", given.dtype, 0, std::ssize(kPublicDTypes) - 1,
              "Use FIRTUNE_FLOAT32, FIRTUNE_FLOAT16, FIRTUNE_BFLOAT16, FIRTUNE_FLOAT64 or FIRTUNE_UINT8.");
  return kPublicDTypes.at(given.dtype);
}

Shape sizes_of(const firtune_operand& given) { return Shape{std::span{given.sizes}.first(given.rank)}; }
Shape strides_of(const firtune_operand& given) { return Shape{std::span{given.strides}.first(given.rank)}; }

Layout layout_of(const firtune_operand& given, const std::string& name) {
  check_shape(sizes_of(given), name + ".sizes");
  const Tensor tensor = Tensor{.sizes = sizes_of(given)}.with_strides(strides_of(given), name + ".strides");
  // With one pixel, only the strides of the unit axes tell channels-last from planar.
  const bool one_pixel_channels_last = tensor.rank() > 2 && tensor.plane_size() == 1 &&
                                       tensor.channels() > 1 &&
                                       given.strides[given.rank - 1] == tensor.channels();
  return one_pixel_channels_last ? Layout::nhwc : tensor.layout();
}

void apply(const firtune_operand& given, int index, Problem& problem) {
  const std::string& name = problem.op().operands[index].name;
  const std::optional<Tensor>& wanted = problem.operands()[index];
  if (!wanted || wanted->sizes != sizes_of(given)) {
    throw InputError{{.field = name + ".sizes",
                      .value = to_string(sizes_of(given)),
                      .expected = wanted ? to_string(wanted->sizes) : "no such operand, with these fields",
                      .remedy = "Give the sizes that follow from the operator."}};
  }
  const DType dtype = dtype_of(given, name);
  problem.set_dtype(index, dtype, name + ".dtype");
  problem.set_strides(index, strides_of(given), name + ".strides");
  problem.set_alignment(index, given.alignment == 0 ? size_of(dtype) : given.alignment, name + ".alignment");
}

// The items are as far apart as the first one's struct_size says, since a later release may have grown them.
template <class Struct>
std::vector<Struct> read_list(const Struct* first, std::size_t count, const std::string& name) {
  check_range("the count of " + name, static_cast<std::int64_t>(count), 0, kMostItems, "Count each once.");
  std::vector<Struct> items;
  for (const Struct* item = first; items.size() < count;) {
    const std::string place = fmt::format("{}[{}]", name, items.size());
    items.push_back(read_struct(item, place.c_str()));
    required(items.back().name, (place + ".name").c_str());
    item = reinterpret_cast<const Struct*>(reinterpret_cast<const char*>(item) + first->struct_size);
  }
  return items;
}

[[noreturn]] void refuse_repeat(const std::string& name) {
  throw InputError{{.field = name, .value = "given twice", .expected = "it once", .remedy = "Remove one."}};
}

Json value_of(const firtune_field& given, const Operator& op) {
  const int pointers = (given.text != nullptr) + (given.integers != nullptr) + (given.reals != nullptr);
  if (pointers != 1) {
    throw InputError{{.field = given.name,
                      .value = pointers == 0 ? "without a value" : "of more than one kind",
                      .expected = "exactly one of text, integers and reals",
                      .remedy = "Set the other two to NULL."}};
  }
  if (given.text != nullptr) return given.text;
  check_range(given.name + std::string{".count"}, given.count, 1, kMostItems, "Give the number of values.");
  Json list = given.integers != nullptr ? Json(Integers(given.integers, given.integers + given.count))
                                        : Json(Numbers(given.reals, given.reals + given.count));
  if (given.count > 1) return list;
  const auto field = std::ranges::find(op.fields, given.name, &Field::name);
  if (field == op.fields.end() || field->kind != FieldKind::flag || given.integers == nullptr) return list[0];
  check_range(given.name, *given.integers, 0, 1, "Use 1 for true, or 0 for false.");
  return *given.integers == 1;
}

std::vector<firtune_operand> in_order(const std::vector<firtune_operand>& given, const Operator& op) {
  std::vector<std::string> names;
  names.reserve(op.operands.size());
  for (const Operand& operand : op.operands) names.push_back(operand.name);
  std::vector<firtune_operand> ordered(names.size());
  for (const firtune_operand& operand : given) {
    const Json named{{"operand", operand.name}};
    firtune_operand& place = ordered[Fields{named}.choice("operand", names)];
    if (place.name != nullptr) refuse_repeat(operand.name);
    check_range(operand.name + std::string{".rank"}, operand.rank, 1, kMaxRank,
                "Give the number of axes. Leave an absent operand out of the list.");
    place = operand;
  }
  return ordered;
}

// An operand that is there also sets the field that says so.
std::any values_of(const std::vector<firtune_field>& given, const Operator& op,
                   const std::vector<firtune_operand>& operands) {
  Json object = Json::object();
  for (const firtune_field& field : given) {
    if (object.contains(field.name)) refuse_repeat(field.name);
    object[field.name] = value_of(field, op);
  }
  std::vector<std::string> keys;
  for (const Field& field : op.fields) {
    const auto operand = std::ranges::find(op.operands, field.name, &Operand::given_by);
    if (operand == op.operands.end() || operand->written) keys.push_back(field.name);
  }
  Fields{object}.allow_only(keys);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto field = std::ranges::find(op.fields, op.operands[i].given_by, &Field::name);
    if (field == op.fields.end()) continue;
    if (field->kind == FieldKind::flag && !op.operands[i].written) object[field->name] = false;
    if (operands[i].rank == 0) continue;
    const Shape sizes = sizes_of(operands[i]);
    object[field->name] = field->kind == FieldKind::flag      ? Json(true)
                          : field->kind == FieldKind::integer ? Json(sizes[0])
                                                              : Json(Integers{sizes.begin(), sizes.end()});
  }
  return read_values(Fields{object}, op);
}

}  // namespace

Problem make_problem(const Operator& op, std::any values, std::span<const firtune_operand> given,
                     std::optional<Shape> shape) {
  const auto need = [&](int index) {
    if (given[index].rank > 0) return;
    throw InputError{{.field = "the operand " + op.operands[index].name,
                      .value = "missing",
                      .expected = "it, since " + op.name + " needs it",
                      .remedy = "Add it to the operands."}};
  };
  need(0);
  const std::string& first = op.operands.front().name;
  const Layout layout = layout_of(given[0], first);
  if (!shape) {
    need(op.shape_operand);
    shape = sizes_of(given[op.shape_operand]);
    check_rank(op, shape->rank(), op.operands[op.shape_operand].name + ".sizes", to_string(*shape));
  }
  Problem problem{op, std::move(values), dtype_of(given[0], first), *shape, layout};
  for (int i = 0; i < std::ssize(given); ++i) {
    if (problem.operands()[i] && !op.operands[i].written) need(i);
    if (given[i].rank > 0) apply(given[i], i, problem);
  }
  return problem;
}

firtune_operand describe_operand(const Problem& problem, int index) {
  const Operand& operand = problem.op().operands[index];
  firtune_operand c{.name = operand.name.c_str(), .written = operand.written ? 1 : 0};
  const std::optional<Tensor>& tensor = problem.operands()[index];
  if (!tensor) return c;
  c.dtype =
      static_cast<std::int32_t>(std::ranges::find(kPublicDTypes, tensor->dtype) - kPublicDTypes.begin());
  c.alignment = tensor->alignment;
  c.rank = tensor->rank();
  const Shape dense = dense_strides(tensor->sizes, tensor->layout());
  for (int axis = 0; axis < c.rank; ++axis) {
    c.sizes[axis] = tensor->sizes[axis];
    c.strides[axis] = tensor->sizes[axis] > 1 ? tensor->strides[axis] : dense[axis];
  }
  return c;
}

}  // namespace ft

firtune_status firtune_problem_create(const char* op, const firtune_field* fields, size_t field_count,
                                      const firtune_operand* operands, size_t operand_count,
                                      firtune_problem** problem) {
  return ft::guarded([&] {
    ft::required(problem, "problem") = nullptr;
    const ft::NoFork no_fork;
    const ft::Json named{{"op", &ft::required(op, "op")}};
    const ft::Operator& found = ft::read_operator(ft::Fields{named}, ft::api_catalog().operators());
    const auto tensors = ft::in_order(ft::read_list(operands, operand_count, "operands"), found);
    std::any values = ft::values_of(ft::read_list(fields, field_count, "fields"), found, tensors);
    firtune_problem made{.problem = ft::make_problem(found, std::move(values), tensors)};
    ft::digest(ft::problem_key(made.problem)).copy(made.digest.data(), made.digest.size());
    *problem = new firtune_problem{std::move(made)};
  });
}

void firtune_problem_destroy(firtune_problem* problem) { delete problem; }

size_t firtune_problem_operand_count(const firtune_problem* problem) {
  return problem == nullptr ? 0 : problem->problem.operands().size();
}

firtune_status firtune_problem_operand(const firtune_problem* problem, size_t index,
                                       firtune_operand* operand) {
  return ft::guarded([&] {
    const ft::Problem& held = ft::required(problem, "problem").problem;
    ft::check_range("index", static_cast<std::int64_t>(index), 0, std::ssize(held.operands()) - 1,
                    "Stay below firtune_problem_operand_count.");
    ft::write_struct(ft::describe_operand(held, static_cast<int>(index)), operand, "operand");
  });
}
