// A problem as a JSON object, for any operator: its keys follow from the operator's fields and operands.
#pragma once

#include <any>
#include <string>
#include <vector>

#include "core/problem.hpp"
#include "formats/fields.hpp"

namespace ft {

// The one that "op" names.
const Operator& read_operator(const Fields& fields, const Operators& operators);
// The operator's struct, from its own fields.
std::any read_values(const Fields& fields, const Operator& op);

// `other_keys` gives the keys that the caller reads from the same object.
using OtherKeys = std::vector<std::string> (*)(const Operator&);
Problem read_problem(const Fields& fields, const Operators& operators, OtherKeys other_keys = nullptr);

OrderedJson to_json(const Problem& problem);
// Equal for equal problems, and for no others. Generated names hold its digest, so it must never change.
std::string problem_key(const Problem& problem);

// The JSON Schema of what to_json writes.
OrderedJson problem_schema(const Operators& operators);

}  // namespace ft
