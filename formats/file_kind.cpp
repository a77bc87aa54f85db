#include "formats/file_kind.hpp"

#include <fmt/format.h>

#include <array>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "formats/json.hpp"
#include "formats/results.hpp"

namespace ft {
namespace {

struct KindInfo {
  const char* name;
  const char* extension = "";
  const char* source = "";  // how to get one
};

constexpr std::array<KindInfo, 11> kKindInfos{{
    {"empty"},
    {"of no kind that firtune can read"},
    {"text in UTF-16"},
    {"a workload file", ".json", "docs/reference/files.md shows one, and FIRTUNE_RECORD writes one"},
    {"a dispatch table", ".json", "`firtune tune WORKLOADS -o TABLE` writes one"},
    {"a journal", ".journal", "`firtune tune` writes one as TABLE.journal"},
    {"a result file", ".json", "`firtune bench WORKLOADS -o RESULTS` writes one"},
    {"a report", ".html"},
    {"a chart of peers", ".svg"},
    {"a comparison in Markdown", ".md"},
    {"a comparison in JUnit XML", ".xml"},
}};

// Each kind has a top-level key that no other kind has.
FileKind kind_of_json(std::string_view text) {
  constexpr std::array<std::string_view, 4> kKeys{"workloads", "devices", "stage", "benchmarks"};
  constexpr std::array kKinds{FileKind::workloads, FileKind::table, FileKind::journal, FileKind::results};
  const std::optional<std::size_t> index = first_top_level_key(text, kKeys);
  return index ? kKinds[*index] : FileKind::unknown;
}

}  // namespace

FileKind kind_of(std::string_view text) {
  text = text.substr(0, kKindBytes);
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return FileKind::empty;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.starts_with(std::string_view{"{\0", 2}) || text.starts_with(std::string_view{"\0{", 2}))
    return FileKind::utf16;
  const auto has = [&](std::string_view start, const std::string& mark) {
    return text.starts_with(start) && text.find(mark) != std::string_view::npos;
  };
  if (has("<!doctype html>", "<title>firtune report</title>")) return FileKind::page;
  if (has("<svg", "<title>Time over that of a plain copy")) return FileKind::chart;
  if (text.starts_with("### firtune benchmarks")) return FileKind::markdown;
  if (has("<?xml", "<testsuite name=\"firtune compare\"")) return FileKind::junit;
  const FileKind kind = kind_of_json(text);
  // Google Benchmark's context need not be strict JSON, and the peers' lists come before the benchmarks.
  const bool is_results = kind == FileKind::unknown && has("{", fmt::format("\"{}\"", kResultsVersionKey));
  return is_results ? FileKind::results : kind;
}

bool may_replace(std::string_view text, const std::string& name, FileKind kind) {
  const FileKind existing = kind_of(text);
  if (existing != FileKind::unknown) return existing == kind || existing == FileKind::empty;
  // A damaged workload file or table, or a bare list of workloads, still has some of its keys.
  for (const std::string key : {"workloads", "shape", "firtune-table"}) {
    for (const char quote : {'"', '\''}) {
      if (text.find(quote + key + quote) != std::string_view::npos) return false;
    }
  }
  return lower_case(name).ends_with(kKindInfos.at(static_cast<int>(kind)).extension);
}

std::string describe(FileKind kind) { return kKindInfos.at(static_cast<int>(kind)).name; }

void refuse_other_kind(std::string_view text, FileKind wanted, const std::string& file) {
  const FileKind kind = kind_of(text);
  if (kind == wanted || kind == FileKind::unknown || kind == FileKind::empty) return;
  const auto& [name, extension, source] = kKindInfos.at(static_cast<int>(wanted));
  throw InputError{{.file = file,
                    .field = "the file",
                    .value = describe(kind),
                    .expected = name,
                    .remedy = kind == FileKind::utf16 ? "Save it again as UTF-8."
                                                      : fmt::format("This is not {}; {}.", name, source)}};
}

}  // namespace ft
