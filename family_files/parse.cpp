// Reads a family file.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "family_files/family_file.hpp"
#include "formats/fields.hpp"
#include "formats/file_kind.hpp"

namespace ft {
namespace {

constexpr std::size_t kMaxItems = 256;  // of any list or object
constexpr std::size_t kMaxLaunches = 16;

// A value of the file, and the path to it.
struct Node {
  const Json& json;
  std::string path;

  // What `read` takes from its fields.
  template <class Read>
  auto with_fields(Read read) const try {
    return read(Fields{json});
  } catch (const InputError& error) {
    if (path.empty()) throw;
    throw error.under(path);
  }

  void allow_only(const std::vector<std::string>& keys) const {
    with_fields([&](const Fields& fields) { fields.allow_only(keys); });
  }

  [[nodiscard]] std::string text(const std::string& key) const {
    return with_fields([&](const Fields& fields) { return fields.text(key); });
  }

  // Null where it is missing.
  Node operator[](const std::string& key) const {
    static const Json missing;
    return {json.contains(key) ? json[key] : missing, path.empty() ? key : path + "." + key};
  }

  [[noreturn]] void refuse(std::string expected, std::string remedy) const {
    const std::string shown = json.dump(-1, ' ', true).substr(0, 70);
    throw InputError{{.field = path,
                      .value = json.is_null() ? "missing" : shown,
                      .expected = std::move(expected),
                      .remedy = std::move(remedy)}};
  }

  [[nodiscard]] std::vector<Node> items(std::size_t least, std::size_t most) const {
    if (!(json.is_array() || json.is_null()) || json.size() < least || json.size() > most)
      refuse(fmt::format("a list of {} to {}", least, most), "docs/kernels/families.md shows the form.");
    std::vector<Node> all;
    for (const Json& item : json) all.push_back({item, fmt::format("{}[{}]", path, all.size())});
    return all;
  }

  // Of an object whose keys the user chooses.
  [[nodiscard]] std::vector<std::string> names() const {
    if (json.is_null()) return {};
    std::vector<std::string> all = with_fields([](const Fields& fields) { return fields.keys(); });
    if (all.size() > kMaxItems) refuse(fmt::format("at most {} names", kMaxItems), "Use fewer.");
    for (const std::string& name : all) {
      if (!is_identifier(name))
        Node{name, "a name in " + path}.refuse("letters, digits and _, as in C", "Rename it.");
    }
    return all;
  }
};

class Parser {
 public:
  Parser(const Json& json, const Operators& operators) : top_{json, ""} {
    const Fields fields{json};
    fields.check_version(kFamilyFileVersion);
    fields.allow_only({"$schema", "version", "operator", "source", "deterministic", "applies_to", "axes",
                       "restrictions", "values", "macros", "workspace_bytes", "launches"});
    std::vector<std::string> names;
    for (const Operator* op : operators) names.push_back(op->name);
    file_.op = operators[fields.choice("operator", names)];
    file_.facts = facts_of(*file_.op);
    file_.source = fields.text("source");
    file_.deterministic = !fields.has("deterministic") || fields.flag("deterministic");
    for (const auto& fact : file_.facts) known_.insert(fact.first);
    for (const Operand& operand : file_.op->operands) macros_.insert(macro_name(operand.name + "_t"));
  }

  FamilyFile parse() && {
    read_axes(top_["axes"]);
    read_values(top_["values"]);
    file_.applies_to = rules(top_["applies_to"]);
    for (const FamilyFile::Rule& rule : file_.applies_to) refuse_tunables(rule.holds);
    file_.restrictions = rules(top_["restrictions"]);
    for (const std::string& name : top_["macros"].names()) {
      claim(macros_, name, top_["macros"], "macro");
      file_.macros.emplace(name, expression(top_["macros"][name]));
    }
    file_.workspace_bytes = expression(top_["workspace_bytes"], "0");
    for (const Node& launch : top_["launches"].items(1, kMaxLaunches)) file_.launches.push_back(call(launch));
    return std::move(file_);
  }

 private:
  static void claim(std::set<std::string>& taken, const std::string& name, const Node& owner,
                    const char* kind) {
    if (taken.insert(name).second) return;
    Node{name, "a name in " + owner.path}.refuse(fmt::format("one that no other {} has", kind), "Rename it.");
  }

  [[nodiscard]] Expression expression(const Node& node, const char* fallback = nullptr) const {
    const Json& json = node.json;
    if (json.is_structured() || (json.is_null() && fallback == nullptr))
      node.refuse("a number, or an expression in quotes", "docs/kernels/families.md shows the form.");
    Expression result{node.path, json.is_null()     ? fallback
                                 : json.is_string() ? json.get<std::string>()
                                                    : json.dump()};
    for (const std::string& name : result.names()) {
      if (known_.contains(name)) continue;
      const std::string nearest = nearest_word(name, {known_.begin(), known_.end()});
      result.refuse(fmt::format("{} is unknown", name), "names of axes, values, fields and operands",
                    nearest.empty() ? "docs/kernels/families.md lists them."
                                    : fmt::format("Did you mean {}?", nearest));
    }
    return result;
  }

  void read_axes(const Node& axes) {
    double points = 1;
    for (const std::string& name : axes.names()) {
      claim(known_, name, axes, "axis, value or field");
      claim(macros_, macro_name(name), axes, "macro");
      varying_.insert(name);
      axes[name].allow_only({"values", "default"});
      file_.axes[name] = axes[name].with_fields(tunable);
      points *= static_cast<double>(file_.axes[name].values.size());
    }
    if (points <= kMaxFamilyPoints) return;
    throw InputError{{.field = "axes",
                      .value = fmt::format("a space of {:g} points", points),
                      .expected = fmt::format("at most {}", kMaxFamilyPoints),
                      .remedy = "Drop values, or split the family in two."}};
  }

  static FamilyFile::Tunable tunable(const Fields& axis) {
    const Integers values = axis.integers("values");
    const std::set<std::int64_t> distinct{values.begin(), values.end()};
    if (values.empty() || distinct.size() < values.size() || *distinct.begin() < 0 ||
        *distinct.rbegin() > INT32_MAX)
      axis.refuse("values", "different integers from 0 to 2^31 - 1", "List at least one, and each once.");
    const std::int64_t usual = axis.integer("default", values.front());
    if (!distinct.contains(usual)) axis.refuse("default", "one of the values", "Or add it to them.");
    return {{values.begin(), values.end()}, static_cast<int>(usual)};
  }

  // They may use each other in any order, but not in a circle.
  void read_values(const Node& values) {
    std::vector<std::string> open = values.names();
    for (const std::string& name : open) claim(known_, name, values, "axis, value or field");
    for (const std::string& name : open) file_.values.emplace(name, expression(values[name]));
    const auto is_open = [&](const std::string& name) { return std::ranges::count(open, name) > 0; };
    while (!open.empty()) {
      const auto ready = std::ranges::find_if(open, [&](const std::string& name) {
        return std::ranges::none_of(file_.values.at(name).names(), is_open);
      });
      if (ready == open.end())
        file_.values.at(open.front())
            .refuse("", "a value that does not depend on itself",
                    "Break the circle among " + join(open, ", ") + ".");
      if (first_varying(file_.values.at(*ready))) varying_.insert(*ready);
      open.erase(ready);
    }
  }

  [[nodiscard]] std::optional<std::string> first_varying(const Expression& expression) const {
    for (const std::string& name : expression.names()) {
      if (varying_.contains(name) || name.starts_with("device.")) return name;
    }
    return {};
  }

  void refuse_tunables(const Expression& condition) const {
    if (const auto name = first_varying(condition))
      condition.refuse("it uses " + *name, "a condition on the problem alone",
                       "Move it to \"restrictions\".");
  }

  [[nodiscard]] std::vector<FamilyFile::Rule> rules(const Node& list) const {
    std::vector<FamilyFile::Rule> all;
    for (const Node& rule : list.items(0, kMaxItems)) {
      rule.allow_only({"require", "reason"});
      all.push_back({expression(rule["require"]), rule.text("reason")});
    }
    return all;
  }

  [[nodiscard]] std::vector<Expression> dimensions(const Node& node) const {
    if (!node.json.is_array()) return {expression(node)};
    std::vector<Expression> all;
    for (const Node& item : node.items(1, 3)) all.push_back(expression(item));
    return all;
  }

  [[nodiscard]] FamilyFile::Argument argument(const Node& node) const {
    const std::vector<std::string> types{kArgumentTypes.begin(), kArgumentTypes.end()};
    if (!node.json.is_object() || node.json.size() != 1)
      node.refuse("one type and its value",
                  R"(Write it as {"pointer": "input"} or {"int32": "input.shape[3]"}.)");
    node.allow_only(types);
    const std::string& key = node.json.begin().key();
    const auto type = static_cast<FamilyFile::Type>(std::ranges::find(types, key) - types.begin());
    if (type > FamilyFile::Type::layout) return {type, "", expression(node[key])};

    std::vector<std::string> targets;
    for (const Operand& operand : file_.op->operands) targets.push_back(operand.name);
    if (type == FamilyFile::Type::pointer) targets.emplace_back("workspace");
    for (const std::string side : kResizeSides) {
      if (type == FamilyFile::Type::pointer && has_resize_tables(*file_.op))
        targets.insert(targets.end(), {side + ".first", side + ".count", side + ".weights"});
    }
    return {type,
            targets[node.with_fields([&](const Fields& fields) { return fields.choice(key, targets); })]};
  }

  [[nodiscard]] FamilyFile::Call call(const Node& launch) const {
    launch.allow_only({"kernel", "grid", "block", "shared_bytes", "arguments"});
    FamilyFile::Call result{launch.text("kernel"), dimensions(launch["grid"]), dimensions(launch["block"]),
                            expression(launch["shared_bytes"], "0")};
    if (!is_identifier(result.kernel))
      launch["kernel"].refuse("the name of a function",
                              "Declare it as extern \"C\" __global__ void NAME(...).");
    for (const Node& node : launch["arguments"].items(1, kMaxArguments))
      result.arguments.push_back(argument(node));
    if (std::ranges::count(result.arguments, FamilyFile::Type::pointer, &FamilyFile::Argument::type) >
        std::int64_t{kMaxBindings})
      launch["arguments"].refuse(fmt::format("at most {} pointers", kMaxBindings), "Pass each once.");
    return result;
  }

  Node top_;
  FamilyFile file_;
  std::set<std::string> known_;    // to expressions
  std::set<std::string> varying_;  // the axes, and the values that depend on them or on the device
  std::set<std::string> macros_{"SUM_T", "FT_KERNEL_NAME"};
};

}  // namespace

FamilyFile parse_family_file(std::string_view text, const std::string& path, const Operators& operators) try {
  if (const FileKind kind = kind_of(text); kind != FileKind::unknown) {
    throw InputError{{.field = "the file",
                      .value = describe(kind),
                      .expected = "a family file, in UTF-8",
                      .remedy = "`firtune new-family OPERATOR DIR` writes one."}};
  }
  const Json json = parse_json(text);
  FamilyFile file = Parser{json, operators}.parse();
  file.path = path;
  return file;
} catch (const InputError& error) {
  throw error.in_file(path);
}

bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !name.empty() && name.size() <= 64 && is_letter(name[0]) &&
         std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

std::string macro_name(std::string name) {
  for (char& c : name) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return name;
}

}  // namespace ft
