// The commands, on an operator that only the tests know.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/json.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

class ToyCommands : public OnEachDevice {
 protected:
  static Finished toy_program(std::vector<std::string> words, bool on_device = true) {
    words.insert(words.begin(), built_program("firtune_toy"));
    if (on_device) words.insert(words.end(), {"--device", on_gpu() ? "cuda" : "cpu"});
    return run_program(words);
  }
};

FT_ON_EACH_DEVICE(ToyCommands);

TEST_P(ToyCommands, TuneStoreSelectBenchAndReport) {
  using testing::HasSubstr;
  const ScratchDir dir;
  const std::string table = dir / "table.json";
  const std::string workloads = dir.write("toy.json", json_text(R"({'workloads':[
      {'name':'volume','op':'toy','shape':[3,67,3,5,7],'has_bias':true,'bias_dtype':'float16','gain':2}]})"));

  const Finished tuned = toy_program({"tune", workloads, "-o", table});
  ASSERT_EQ(tuned.status, 0) << tuned.out << tuned.err;
  const Json entry = parse_json(read_file(table))["devices"][0]["entries"][0];
  EXPECT_EQ(entry["family"], "by_channel");
  EXPECT_EQ(entry["problem"]["bias_dtype"], "float16");
  std::set<std::string> rejected;
  for (const std::string& line : split(read_file(table + ".journal"), '\n')) {
    if (!line.empty() && parse_json(line)["status"] != "ok")
      rejected.insert(parse_json(line)["family"].get<std::string>());
  }
  EXPECT_THAT(rejected, testing::ElementsAre("fault_bias", "fault_clear_mask", "fault_mask", "fault_output",
                                             "fault_past_mask", "fault_set_mask", "fault_total"));

  const Json choice =
      parse_json(toy_program({"explain", workloads, "--table", table, "--json"}).out)["workloads"][0];
  EXPECT_EQ(choice["match"], "exact");
  EXPECT_EQ(choice["checked"], true);
  EXPECT_EQ(choice["bytes"], 3 * 67 * 105 * (4 + 4 + 1) + 67 * 4);
  EXPECT_EQ(toy_program({"verify", workloads, "--table", table}).status, 0);
  EXPECT_EQ(toy_program({"verify", workloads, "--config", "fault_total"}).status, 1);

  const std::string results = dir / "results.json";
  const Finished benched =
      toy_program({"bench", workloads, "--table", table, "-o", results, "--benchmark_repetitions=2"});
  ASSERT_EQ(benched.status, 0) << benched.err;
  EXPECT_THAT(read_file(results), HasSubstr("volume/selected"));
  ASSERT_EQ(
      toy_program({"report", table, table + ".journal", results, "-o", dir / "page.html"}, false).status, 0);
  EXPECT_THAT(read_file(dir / "page.html"), HasSubstr("fault_total"));
  EXPECT_THAT(toy_program({"schema"}, false).out, HasSubstr("mask_strides"));
}

}  // namespace
}  // namespace ft
