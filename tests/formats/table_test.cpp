#include <thread>

#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/table.hpp"
#include "operators/builtin.hpp"
#include "tests/formats/samples.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

Table sample_table() {
  return {{{kCard, {sample_entry(8), sample_entry(9)}}, {kOtherCard, {sample_entry(8)}}}};
}

std::string refusal_with(const std::string& old_text, const std::string& new_text) {
  std::string text = to_text(sample_table());
  text.replace(text.find(json_text(old_text)), old_text.size(), json_text(new_text));
  return refusal_of([&] { parse_table(text, "t.json", builtin_operators()); });
}

TEST(Table, ReadsBackAsItWasWritten) {
  EXPECT_EQ(parse_table(to_text(sample_table()), "t.json", builtin_operators()), sample_table());
  EXPECT_EQ(
      parse_table("\xEF\xBB\xBF// reviewed\r\n" + to_text(sample_table()), "t.json", builtin_operators()),
      sample_table());
  EXPECT_EQ(parse_table(to_text(Table{}), "t.json", builtin_operators()), Table{});
}

TEST(Table, FromANewerFormatSaysSo) {
  EXPECT_THAT(refusal_with("'version': 2", "'version': 3, 'novelty': 0"),
              Says("t.json: version is 3", "newer firtune"));
}

TEST(Table, RefusesADamagedEntry) {
  EXPECT_THAT(refusal_with("'firtune-table'", "'other'"), Says("format", "not a dispatch table"));
  EXPECT_THAT(refusal_with("'time_us'", "'time_ms'"), Says("devices[0].entries[0].time_ms", "\"time_us\"?"));
  EXPECT_THAT(refusal_with("'time_us': 2.5", "'time_us': -1"),
              Says("entries[0].time_us is -1", "tune it again"));
  EXPECT_THAT(refusal_with("'tile_w': 64", "'tile_w': '64; trap()'"),
              Says("parameters.tile_w", "an integer"));
  EXPECT_THAT(refusal_with("'tile_w': 64", "'tile_w': 4294967360"),
              Says("tile_w is 4294967360", "2147483647"));
  EXPECT_THAT(refusal_with("[1, 2, 9, 9]", "[1, 2, 8, 8]"),
              Says("entries[1].problem", "one entry per problem"));
}

TEST(Table, MergeReplacesOnlyThatModelsEntryForTheProblem) {
  Table table = sample_table();
  table.merge({kCard, {sample_entry(8, 1.5), sample_entry(10)}});
  EXPECT_EQ(table, (Table{{{kCard, {sample_entry(8, 1.5), sample_entry(9), sample_entry(10)}},
                           {kOtherCard, {sample_entry(8)}}}}));
}

TEST(Table, MergeKeepsEachEntryUnderTheToolchainThatMadeIt) {
  DeviceIdentity upgraded = kCard;
  upgraded.toolchain = "nvrtc 13.1";
  Table table{{{kCard, {sample_entry(8), sample_entry(9)}}}};
  table.merge({upgraded, {sample_entry(8, 2)}});
  EXPECT_EQ(table, (Table{{{kCard, {sample_entry(9)}}, {upgraded, {sample_entry(8, 2)}}}}));
}

TEST(Table, MergeLeavesOneEntryWhereADeviceHasTwoSections) {
  Table table{{{kCard, {sample_entry(8)}}, {kCard, {sample_entry(9)}}}};
  table.merge({kCard, {sample_entry(9, 1)}});
  EXPECT_EQ(table, (Table{{{kCard, {sample_entry(8), sample_entry(9, 1)}}}}));
}

TEST(Table, ARewriteChangesOnlyTheLinesOfWhatChanged) {
  const auto annotated = [](const Table& table) {
    std::string text = "\xEF\xBB\xBF// reviewed\n" + to_text(table);
    text.insert(text.find("\"format"), "\"$schema\": \"s.json\", ");
    text.insert(text.find("{\"name\": \"blur-9"), "// the \"slow\" one ]\n      ");
    text.insert(text.find("\"time_us"), "/* at 1.4 GHz */ ");
    text.replace(text.find("float32"), 7, "FP32");
    return join(split(text, '\n'), "\r\n");
  };
  Table table = sample_table();
  table.devices[0].entries[0].fingerprint = "4567";
  table.merge({kCard, {sample_entry(9, 1.5), sample_entry(10)}});
  EXPECT_EQ(rewrite(annotated(sample_table()), sample_table(), table), annotated(table));
}

TEST(Table, ARewriteKeepsEveryCommentWhereverItStands) {
  DeviceIdentity upgraded = kCard;
  upgraded.toolchain = "nvrtc 13.1";
  Dice dice{15};
  for (int trial = 0; trial < 200; ++trial) {
    std::string text;
    int comments = 0;
    const auto maybe_comment = [&] {
      if (dice.between(0, 9) > 0) return;
      const std::string mark = fmt::format("<{}>", comments++);
      text += dice.between(0, 1) == 0 ? "// " + mark + " ,]\"\n" : "/* " + mark + " //} */";
    };
    for (const char letter : to_text(sample_table())) {
      const bool between_tokens = std::string_view{"{}[],:"}.find(letter) != std::string_view::npos;
      if (between_tokens) maybe_comment();
      if (letter != '\n' || trial % 2 == 0) text += letter;
      if (between_tokens) maybe_comment();
    }
    ASSERT_EQ(rewrite(text, sample_table(), sample_table()), text);

    Table table = sample_table();
    if (dice.between(0, 3) == 0) table.devices.pop_back();
    for (int change = 0; change < 3; ++change) {
      table.merge({dice.pick<DeviceIdentity>({kCard, upgraded, kOtherCard}),
                   {sample_entry(static_cast<int>(dice.between(8, 10)), dice.pick<double>({1.5, 2.5}))}});
    }
    const std::string rewritten = rewrite(text, sample_table(), table);
    ASSERT_EQ(parse_table(rewritten, "t.json", builtin_operators()), table) << rewritten;
    for (int i = 0; i < comments; ++i) ASSERT_THAT(rewritten, Says(fmt::format("<{}>", i))) << text;
  }
}

TEST(TableFile, ManyWritersLoseNothing) {
  const ScratchDir dir;
  {
    std::vector<std::jthread> writers;
    for (int i = 0; i < 8; ++i) {
      writers.emplace_back([&dir, i] {
        for (int j = 1; j <= 5; ++j) {
          update_table(dir / "t.json", builtin_operators(), [&](Table& table) {
            table.merge({kCard, {sample_entry(5 * i + j)}});
          });
        }
      });
    }
  }
  EXPECT_EQ(read_table_if_any(dir / "t.json", builtin_operators()).devices.at(0).entries.size(), 40);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{dir.path()}, {}), 1);
}

TEST(TableFile, KeepsItsLinkAndPermissions) {
  namespace fs = std::filesystem;
  const ScratchDir dir;
  fs::permissions(dir.write("t.json", to_text(Table{})), fs::perms::owner_all);
  fs::create_symlink("t.json", dir / "link.json");
  update_table(dir / "link.json", builtin_operators(), [](Table& table) { table = sample_table(); });
  EXPECT_EQ(read_file(dir / "t.json"), to_text(sample_table()));
  EXPECT_EQ(fs::status(dir / "t.json").permissions(), fs::perms::owner_all);
}

}  // namespace
}  // namespace ft
