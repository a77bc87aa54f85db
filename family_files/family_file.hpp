// A family file: a user's own kernel, described in JSON. docs/kernels/families.md has the format.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "family_files/facts.hpp"
#include "kernels/family.hpp"

namespace ft {

inline constexpr int kFamilyFileVersion = 1;
inline constexpr std::string_view kFamilyFileSuffix = ".family.json";
inline constexpr std::int64_t kMaxFamilyPoints = 10'000;

struct FamilyFile {
  struct Rule {
    Expression holds;
    std::string reason;
  };

  struct Tunable {
    std::vector<int> values;
    int default_value;
  };

  // In the order of kArgumentTypes.
  enum class Type { pointer, layout, flag, int32, int64, float32, float64, sum };

  struct Argument {
    Type type;
    std::string target;               // of a pointer or a layout
    std::optional<Expression> value;  // of the others
  };

  struct Call {
    std::string kernel;
    std::vector<Expression> grid;  // one to three
    std::vector<Expression> block;
    Expression shared_bytes;
    std::vector<Argument> arguments;
  };

  std::string path;
  const Operator* op = nullptr;
  Facts facts;
  std::string source;  // from the file's folder
  bool deterministic = true;
  std::vector<Rule> applies_to;
  std::map<std::string, Tunable> axes;
  std::vector<Rule> restrictions;
  std::map<std::string, Expression> values;
  std::map<std::string, Expression> macros;
  std::optional<Expression> workspace_bytes;
  std::vector<Call> launches;
};

inline constexpr std::array kArgumentTypes{"pointer", "layout",  "bool",    "int32",
                                           "int64",   "float32", "float64", "sum"};

// Refuses every fault that does not depend on a problem.
FamilyFile parse_family_file(std::string_view text, const std::string& path, const Operators& operators);

// `root` is the file among the sources that its kernels are compiled from. The family's functions throw
// InputError where an expression fails for a problem.
Family family_of(FamilyFile file, const std::string& name, const std::string& root);

// What a C program could use as a name, of up to 64 characters.
bool is_identifier(std::string_view name);
// The macro for an axis, or with "_t" appended, for an operand's type.
std::string macro_name(std::string name);

}  // namespace ft
