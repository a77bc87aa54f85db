#include "formats/journal.hpp"

#include <thread>

#include "operators/builtin.hpp"
#include "tests/formats/samples.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

class Journal : public testing::Test {
 protected:
  static JournalRecord record(const std::string& name) {
    return {
        kCard,
        name,
        {.problem = blur(8, 9), .config = {"tiled", {{"tile_w", 64}}}, .stage = Stage::final, .round = "a/1"},
        "0123",
        {Status::inexact, "two\nlines", 12.5, 1.5, {40, 8, 1024}, {true, 2, true}},
        3};
  }

  std::vector<JournalRecord> read() {
    std::vector<JournalRecord> records;
    warnings.clear();
    read_journal(
        path, builtin_operators(), [&](const JournalRecord& one) { records.push_back(one); },
        [&](const std::string& warning) { warnings.push_back(warning); });
    return records;
  }

  const ScratchDir dir;
  const std::string path = dir / "journal";
  std::vector<std::string> warnings;
};

TEST_F(Journal, ReadsBackAsItWasWritten) {
  const JournalRecord written = record("a");
  JournalWriter{path}.append(written);
  const auto fields = [](const JournalRecord& r) {
    return std::tuple{r.device,      r.workload,    r.trial.problem, r.trial.config, r.trial.stage,
                      r.trial.round, r.fingerprint, r.outcome,       r.threads};
  };
  EXPECT_EQ(fields(read().at(0)), fields(written));
}

TEST_F(Journal, ALineTornAnywhereLosesNoOther) {
  JournalWriter{path}.append(record("a"));
  const std::string line = read_file(path);
  for (std::size_t kept = 1; kept + 1 < line.size(); kept += 7) {
    JournalWriter{dir.write("journal", line + line.substr(0, kept))}.append(record("b"));
    const std::vector<JournalRecord> records = read();
    ASSERT_EQ(records.size(), 2);
    EXPECT_EQ(records[0].workload + records[1].workload, "ab");
    EXPECT_THAT(warnings, testing::ElementsAre(Says("journal:2", "incomplete")));
  }
}

TEST_F(Journal, ZeroBytesFromACrashLoseNoWholeLine) {
  JournalWriter{path}.append(record("a"));
  std::string line = read_file(path);
  line.back() = '\0';
  dir.write("journal", line + "\n" + std::string(9, '\0') + "\n");
  EXPECT_EQ(read().size(), 1);
  EXPECT_THAT(warnings, testing::ElementsAre(Says("journal:2", "incomplete")));
}

TEST_F(Journal, FromANewerFormatSaysSo) {
  dir.write("journal", "{\"version\": 3}\n");
  EXPECT_THAT(refusal_of([&] { read(); }), Says("journal:1: version is 3", "newer firtune"));
}

TEST_F(Journal, InUtf16OrOfAnotherKindIsRefusedAndLeftAlone) {
  JournalWriter{path}.append(record("a"));
  std::string wide = "\xFF\xFE";
  for (const char letter : read_file(path)) wide += {letter, '\0'};
  for (const auto& [text, kind] : {std::pair{wide, "UTF-16"}, {to_text(Table{}), "a dispatch table"}}) {
    dir.write("journal", text);
    EXPECT_THAT(refusal_of([&] { read(); }), Says("journal: the file is", kind));
    EXPECT_THAT(refusal_of([&] { JournalWriter{path}.append(record("b")); }), Says(kind));
    EXPECT_EQ(read_file(path), text);
  }
}

TEST_F(Journal, ThatWasReformattedSaysSo) {
  for (const char* text : {"[\n{}\n]\n", "{\n  \"version\": 1\n}\n"}) {
    dir.write("journal", text);
    EXPECT_THAT(refusal_of([&] { read(); }), Says("one whole object a line"));
  }
}

TEST_F(Journal, ManyWritersLoseNothing) {
  {
    std::vector<std::jthread> writers;
    for (int i = 0; i < 4; ++i) {
      writers.emplace_back([&] {
        const JournalWriter writer{path};
        for (int j = 0; j < 50; ++j) writer.append(record("a"));
      });
    }
  }
  EXPECT_EQ(read().size(), 200);
  EXPECT_THAT(warnings, testing::IsEmpty());
}

}  // namespace
}  // namespace ft
