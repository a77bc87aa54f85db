#include "kernels/default_rule.hpp"

#include <gmock/gmock.h>

#include <set>

#include "core/files.hpp"
#include "core/text.hpp"
#include "tests/support/families.hpp"

namespace ft {
namespace {

// A catalog of three families with one tunable, of which "picky" takes only float32, under this rule.
std::string default_by(const std::string& text, const std::string& fields) {
  const DefaultRule rule{[](const Problem&) { return Facts{{"own", 7}}; }, text};
  std::vector<Family> families;
  for (const std::string name : {"first", "picky", "last"}) {
    families.push_back(
        {.name = name,
         .operators = {"upfirdn2d"},
         .why_unsupported = [=](const Problem& problem) -> std::optional<std::string> {
           if (name == "picky" && problem.dtype() != DType::float32) return "it is picky";
           return {};
         },
         .space =
             [](const Problem& problem, const DeviceInfo&) {
               Space space;
               space.axis("x", {1, 2, 4, 8}, 2);
               space.require("it fits",
                             [=](const Parameters& v) { return v.at("x") <= problem.input().width(); });
               space.advise([=](const Parameters& v) { return v.at("x") <= problem.input().height(); });
               return space;
             }});
  }
  const Catalog catalog{test_catalog().operators(), rule.govern(families), {}};
  return to_string(catalog.default_config(problem_from("'op':'upfirdn2d'," + fields), {{DeviceKind::cuda}}));
}

TEST(DefaultRules, TakeTheCheapestFamilyThatCanRun) {
  const std::string rule =
      "# a comment\n\ncost picky +20\ncost picky -15 if input_width >= 8 and own < 7.5\ncost last +10\ncost "
      "last +30 if channels < 2";
  EXPECT_EQ(default_by(rule, "'shape':[1,2,8,8]"), "picky:x=2");
  EXPECT_EQ(default_by(rule, "'shape':[1,2,8,7]"), "last:x=2");
  EXPECT_EQ(default_by(rule, "'shape':[1,2,8,8],'dtype':'half'"), "last:x=2");
  EXPECT_EQ(default_by(rule, "'shape':[1,1,8,7]"), "picky:x=2");
}

TEST(DefaultRules, AddTheirStepsAndKeepToValidPoints) {
  const std::string rule =
      "raise first x if x < 4\nraise first x if channels >= 2\nraise first x if channels >= 3\nlower last x";
  EXPECT_EQ(default_by(rule, "'shape':[1,1,8,8]"), "first:x=4");
  EXPECT_EQ(default_by(rule, "'shape':[1,2,8,8]"), "first:x=8");
  EXPECT_EQ(default_by(rule, "'shape':[1,3,8,8]"), "first:x=8");
  EXPECT_EQ(default_by(rule, "'shape':[1,2,8,7]"), "first:x=2");
  EXPECT_EQ(default_by(rule, "'shape':[1,2,7,8]"), "first:x=2");
  EXPECT_EQ(default_by("cost last 0\n" + rule, "'shape':[1,2,8,8]"), "last:x=1");
}

TEST(DefaultRules, RefuseAMalformedLine) {
  for (const char* line : {"pick first", "raise first", "cost first", "cost first 1 if own > 2",
                           "cost first 1 when own < 2", "cost first 1 if own <"})
    EXPECT_THROW(default_by(line, "'shape':[1,1,8,8]"), std::logic_error) << line;
}

TEST(DefaultRules, NameOnlyFamiliesTunablesAndFactsThatExist) {
  const DeviceInfo card{{DeviceKind::cuda, "any", "sm_90"}, 132, 227 << 10};
  std::set<const DefaultRule*> seen;
  for (const Problem& problem : sample_problems(0)) {
    const DefaultRule* rule = test_catalog().families(problem, DeviceKind::cuda).front()->rule;
    if (!seen.insert(rule).second) continue;
    const std::string folder = problem.op_name().substr(0, problem.op_name().find("_backward"));
    for (const std::string& line : split(read_file("kernels/" + folder + "/default.rule"), '\n')) {
      if (line.empty() || line.front() == '#') continue;
      const std::vector<std::string> words = split(line, ' ');
      const Family* family = test_catalog().find(words.at(1), problem, DeviceKind::cuda);
      ASSERT_NE(family, nullptr) << line;
      EXPECT_TRUE(family->deterministic && !family->stock) << line;
      const Space space = family->space(problem, card);
      const Parameters tunables = words[0] == "cost" ? Parameters{} : space.with_defaults({});
      EXPECT_TRUE(words[0] == "cost" || tunables.contains(words.at(2))) << line;
      for (std::size_t i = 4; i < words.size(); i += 4)
        EXPECT_TRUE(rule->facts(problem).contains(words[i]) || tunables.contains(words[i])) << line;
    }
  }
  EXPECT_EQ(seen.size(), 6U);
}

}  // namespace
}  // namespace ft
