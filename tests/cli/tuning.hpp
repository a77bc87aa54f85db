// For tests that run the commands which write tables, on the CPU, in a folder of their own.
#pragma once

#include "formats/journal.hpp"
#include "formats/table.hpp"
#include "operators/builtin.hpp"
#include "tests/formats/samples.hpp"
#include "tests/support/system.hpp"

namespace ft {

class Tuning : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  // The fields of a workload named blur-SIZE that tunes in a moment.
  static std::string small(int size) {
    return fmt::format("'name':'blur-{0}','op':'upfirdn2d','shape':[1,1,{0},{0}],'filter_shape':[2,2]", size);
  }

  std::string workloads(const Words& entries, const std::string& name = "w.json") const {
    std::string text;
    for (const std::string& entry : entries) text += (text.empty() ? "{" : ",{") + entry + "}";
    return dir.write(name, json_text("{'workloads':[" + text + "]}"));
  }

  static Words joined(Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  static Finished firtune(const Words& words) {
    return run_program(joined({built_program("firtune")}, words));
  }

  Words tune_command(const std::string& file, const std::string& program = "firtune") const {
    return {built_program(program), "tune", file, "-o", table, "--device", "cpu"};
  }

  Finished tune(const std::string& file, const Words& flags = {}) const {
    return run_program(joined(tune_command(file), flags));
  }

  static Words names_in(const std::string& path) {
    Words names;
    for (const DeviceTable& section : read_table_if_any(path, builtin_operators()).devices) {
      for (const TableEntry& entry : section.entries) names.push_back(entry.name);
    }
    return names;
  }

  std::vector<JournalRecord> journal() const {
    std::vector<JournalRecord> records;
    read_journal(
        journal_path(table), builtin_operators(),
        [&](const JournalRecord& record) { records.push_back(record); }, [](const std::string&) {});
    return records;
  }

  const ScratchDir dir;
  const std::string table = dir / "table.json";
};

}  // namespace ft
