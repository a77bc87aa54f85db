#include "selector/lookup.hpp"

#include "device/cpu/cpu_device.hpp"
#include "selector/selector.hpp"
#include "tests/support/families.hpp"
#include "tests/tuner/toys.hpp"

namespace ft {
namespace {

class Lookups : public testing::Test {
 protected:
  TableEntry entry(const Problem& problem, const Config& config, const DeviceIdentity& device = kCard) const {
    return {.name = to_string(config),
            .problem = problem,
            .config = config,
            .fingerprint = catalog.fingerprint(config, problem, {device})};
  }

  // "CONFIG MATCH", and " checked" where it was.
  std::string choose(const Problem& problem, const DeviceIdentity& device = kCard,
                     bool nondeterministic = false) {
    const Lookup lookup{catalog, table, [&](const std::string& text) { warnings.push_back(text); }};
    const Choice choice = lookup.choose(problem, {device}, nondeterministic);
    return fmt::format("{} {}{}", to_string(choice.config), name_of(choice.match),
                       choice.checked ? " checked" : "");
  }

  const Catalog catalog = toy_catalog();
  Table table{{{kCard, {entry(blur(64, 64), toy(2)), entry(blur(512, 512), toy(256))}}}};
  std::vector<std::string> warnings;
};

TEST_F(Lookups, FindTheExactEntry) {
  table.devices[0].entries.push_back(entry(blur(64, 64, ",'gain':2"), toy(4)));
  EXPECT_EQ(choose(blur(64, 64)), "toy:x=2,y=1 exact checked");
  EXPECT_EQ(choose(blur(64, 64, ",'gain':2")), "toy:x=4,y=1 exact checked");
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(Lookups, ElseTheNearestByLogarithms) {
  table.devices[0].entries.push_back(entry(blur(128, 128), toy(4)));
  EXPECT_EQ(choose(blur(88, 88)), "toy:x=2,y=1 nearest checked");
  EXPECT_EQ(choose(blur(92, 92)), "toy:x=4,y=1 nearest checked");
}

TEST_F(Lookups, TakeNoEntryOfAnUnlikeProblem) {
  for (const DeviceIdentity& device : {kCard, kOtherCard}) {
    for (const Problem& unlike : {blur(200, 200), blur(64, 66), blur(64, 8), blur(4096, 4096)})
      EXPECT_EQ(choose(unlike, device), "toy:x=1,y=1 default");
  }
}

TEST_F(Lookups, KeepAnEntryWithASmallLeadToNearlyItsOwnSizes) {
  TableEntry& tuned = table.devices[0].entries[0];
  tuned.time_us = 10;
  tuned.default_us = 11;
  EXPECT_EQ(choose(blur(68, 60)), "toy:x=2,y=1 nearest checked");
  EXPECT_EQ(choose(blur(80, 64)), "toy:x=1,y=1 default");
  tuned.default_us = 10.4;
  EXPECT_EQ(choose(blur(68, 60)), "toy:x=1,y=1 default");
  tuned.default_us = 12;
  EXPECT_EQ(choose(blur(80, 64)), "toy:x=2,y=1 nearest checked");
}

TEST_F(Lookups, TakeNoEntryThatWouldCompileToAnotherKernel) {
  table.devices[0].entries = {entry(blur(64, 66, ",'alignment':4,'output_alignment':4"), toy(2))};
  EXPECT_EQ(choose(blur(64, 70, ",'alignment':4,'output_alignment':4")), "toy:x=2,y=1 nearest checked");
  EXPECT_EQ(choose(blur(64, 67, ",'alignment':4,'output_alignment':4")), "toy:x=1,y=1 default");
}

TEST_F(Lookups, PassOverAnEntryThatIsNotValidForTheProblem) {
  table.devices[0].entries = {entry(blur(64, 64), toy(64)), entry(blur(48, 48), toy(2))};
  EXPECT_EQ(choose(blur(64, 60)), "toy:x=2,y=1 nearest checked");
}

TEST_F(Lookups, TakeTheNearestValidEntryWhereverItStands) {
  table.devices[0].entries = {entry(blur(40, 40), toy(2)), entry(blur(64, 64), toy(64)),
                              entry(blur(48, 48), toy(4)), entry(blur(56, 56), toy(8)),
                              entry(blur(56, 56, ",'gain':2"), toy(16))};
  EXPECT_EQ(choose(blur(64, 60)), "toy:x=8,y=1 nearest checked") << "the first of two that are equally near";
}

TEST_F(Lookups, ElseTheClosestOtherDevice) {
  table.devices.push_back({kOtherCard, {entry(blur(100, 100), toy(8))}});
  EXPECT_EQ(choose(blur(100, 100)), "toy:x=2,y=1 nearest checked") << "the device's own entries come first";
  EXPECT_EQ(choose(blur(64, 64), {DeviceKind::cuda, "New", "sm_86"}), "toy:x=8,y=1 other_device");
  EXPECT_EQ(choose(blur(100, 100), {DeviceKind::cuda, "New", "sm_90"}), "toy:x=2,y=1 other_device checked");
}

TEST_F(Lookups, ElseTheDefaultRule) {
  for (const char* other_class : {",'up':2", ",'dtype':'half'", ",'layout':'nhwc'"}) {
    EXPECT_EQ(choose(blur(64, 64, other_class)), "toy:x=1,y=1 default");
  }
}

TEST_F(Lookups, PreferTheRuleOnItsArchitectureToAnEntryFromAnother) {
  table.devices = {{kOtherCard, {entry(blur(64, 64), toy(2))}}};
  EXPECT_EQ(choose(blur(64, 64)), "toy:x=1,y=1 default");
  table.devices[0].device.architecture = kCard.architecture;
  EXPECT_EQ(choose(blur(64, 64)), "toy:x=2,y=1 other_device checked");
}

TEST_F(Lookups, NeverGiveWhatHasFailedACheckByAnyRoute) {
  const DeviceIdentity sibling{DeviceKind::cuda, "New", "sm_90"};
  const std::vector<TableEntry> same{entry(blur(64, 64), toy(2)), entry(blur(72, 72), toy(2))};
  table.devices = {{kCard, same}, {sibling, same}, {kOtherCard, {entry(blur(64, 64), toy(2), kOtherCard)}}};
  mark_failed(table.devices[0].entries[0]);
  for (const DeviceIdentity& device : {kCard, sibling}) {
    for (const int side : {64, 72}) EXPECT_EQ(choose(blur(side, side), device), "toy:x=1,y=1 default");
  }
  EXPECT_THAT(warnings.at(0), Says("it failed a check"));
  EXPECT_EQ(choose(blur(64, 64), kOtherCard), "toy:x=2,y=1 exact checked");

  table.devices = {{kCard, {entry(blur(64, 64), toy(1)), entry(blur(72, 72), toy(1, 1, "customary"))}}};
  mark_failed(table.devices[0].entries[0]);
  EXPECT_EQ(choose(blur(512, 512)), "customary:x=1,y=1 default");
  EXPECT_EQ(choose(blur(512, 511)), "toy:x=1,y=1 default") << "another kernel";
  mark_failed(table.devices[0].entries[1]);
  EXPECT_THAT(refusal_of([&] { choose(blur(64, 64)); }), Says("failed a check", "Tune"));
}

TEST_F(Lookups, AreNotCheckedForAnotherSource) {
  table.devices[0].entries[0].fingerprint = "stale";
  EXPECT_EQ(choose(blur(64, 64)), "toy:x=2,y=1 exact");
}

TEST_F(Lookups, TakeANondeterministicEntryOnlyWhereAllowed) {
  table.devices[0].entries[0] = entry(blur(64, 64), toy(2, 1, "atomic"));
  EXPECT_EQ(choose(blur(64, 64)), "toy:x=1,y=1 default");
  EXPECT_EQ(choose(blur(64, 64), kCard, true), "atomic:x=2,y=1 exact checked");
}

TEST_F(Lookups, SkipRetiredEntriesWithOneWarningSoNoTextReachesACompiler) {
  const std::string code = "x = 1; __trap(); //";
  table.devices[0].entries = {entry(blur(64, 64), toy(3)), entry(blur(64, 66), toy(2, 1, code)),
                              entry(blur(64, 68), {"toy", {{"x", 2}, {"y", 1}, {code, 1}}}),
                              entry(blur(64, 70), {"toy", {{"x", 2}}}), entry(blur(96, 96), toy(4))};
  EXPECT_EQ(choose(blur(64, 64)), "toy:x=4,y=1 nearest checked");
  EXPECT_THAT(warnings, testing::ElementsAre(Says("4 retired", "x is 3")));
}

TEST(Strict, RefusesAKernelThatWasNotChecked) {
  const Catalog& catalog = test_catalog();
  const DeviceInfo cpu = CpuDevice{1}.info();
  TableEntry entry{.problem = blur(8, 8), .config = catalog.default_config(blur(8, 8), cpu)};
  const auto plan = [&](const Problem& problem, bool strict) {
    return Selector{catalog, {{{cpu.identity, {entry}}}}, {}}.plan(problem, kCpu,
                                                                   {.threads = 1, .strict = strict});
  };
  EXPECT_THROW(plan(blur(8, 8), true), NotChecked);
  EXPECT_EQ(plan(blur(8, 8), false)->match, Match::exact);
  entry.fingerprint = catalog.fingerprint(entry.config, entry.problem, cpu);
  EXPECT_TRUE(plan(blur(8, 8), true)->checked);
  EXPECT_EQ(plan(blur(80, 80), false)->match, Match::default_rule);
  EXPECT_TRUE(plan(blur(80, 80), true)->checked) << "however unlike the entry's problem";
  EXPECT_THROW(plan(blur(8, 8, ",'up':2"), true), NotChecked);
}

}  // namespace
}  // namespace ft
