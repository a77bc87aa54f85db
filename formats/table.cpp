#include "formats/table.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/errors.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/file_kind.hpp"
#include "formats/json_edit.hpp"
#include "formats/records.hpp"

namespace ft {
namespace {

constexpr const char* kFormatName = "firtune-table";
constexpr std::string_view kFailedMark = "failed:";

double read_measurement(const Fields& fields, const std::string& key) {
  const double value = fields.number(key);
  if (value < 0 || value > 1e15) fields.refuse(key, "0 to 1e15", "Remove this entry, and tune it again.");
  return value;
}

TableEntry read_entry(const Fields& fields, const Operators& operators) {
  fields.allow_only({"name", "problem", "family", "parameters", "fingerprint", "time_us", "default_us",
                     "stock_us", "floor_us", "error"});
  TableEntry entry{.name = fields.text("name")};
  fields.object("problem", [&](const Fields& problem) { entry.problem = read_problem(problem, operators); });
  entry.config = read_config(fields);
  entry.fingerprint = fields.text("fingerprint");
  entry.time_us = read_measurement(fields, "time_us");
  if (fields.has("default_us")) entry.default_us = read_measurement(fields, "default_us");
  if (fields.has("stock_us")) entry.stock_us = read_measurement(fields, "stock_us");
  entry.floor_us = read_measurement(fields, "floor_us");
  entry.error = read_measurement(fields, "error");
  return entry;
}

std::string entry_text(const TableEntry& entry) {
  OrderedJson choice;
  write_config(entry.config, choice);
  choice["fingerprint"] = entry.fingerprint;
  OrderedJson figures{{"time_us", rounded(entry.time_us, 5)}};
  if (entry.default_us) figures["default_us"] = rounded(*entry.default_us, 5);
  if (entry.stock_us) figures["stock_us"] = rounded(*entry.stock_us, 5);
  figures["floor_us"] = rounded(entry.floor_us, 5);
  figures["error"] = rounded(entry.error, 3);
  return fmt::format("{{\"name\": {},\n       \"problem\": {},\n       {},\n       {}}}",
                     one_line(entry.name), one_line(to_json(entry.problem)), members_line(choice),
                     members_line(figures));
}

std::string entry_key(const DeviceIdentity& device, const TableEntry& entry) {
  return digest(device.name + '\n' + device.architecture) + problem_key(entry.problem);
}

// Changes the text of `old` into that of `entry`. The fields that a recheck changes are edited in place.
// After any other change the entry is written anew, with its comments above it.
void edit_entry(JsonItem& item, TableEntry old, const TableEntry& entry) {
  if (old == entry) return;
  const auto set = [&](const char* key, auto& value, const auto& wanted) {
    if (value != wanted) set_member(item.value, key, one_line(value = wanted));
  };
  set("family", old.config.family, entry.config.family);
  set("fingerprint", old.fingerprint, entry.fingerprint);
  old.error = rounded(old.error, 3);
  set("error", old.error, rounded(entry.error, 3));
  if (entry_text(old) == entry_text(entry)) return;
  item.before += comments_in(item.value, "      ");
  item.value = entry_text(entry);
}

}  // namespace

void mark_failed(TableEntry& entry) { entry.config.family.insert(0, kFailedMark); }

std::optional<Config> failed_config(const TableEntry& entry) {
  if (!entry.config.family.starts_with(kFailedMark)) return {};
  return Config{entry.config.family.substr(kFailedMark.size()), entry.config.parameters};
}

bool supersedes(const TableEntry& challenger, const TableEntry& incumbent) {
  const bool same_source = challenger.fingerprint == incumbent.fingerprint;
  if (const auto failed = failed_config(incumbent))
    return !failed_config(challenger) && !(challenger.config == failed && same_source);
  if (const auto failed = failed_config(challenger)) return incumbent.config == failed && same_source;
  return incumbent.time_us > (1 + kClearGain) * challenger.time_us;
}

std::vector<TableEntry> Table::entries_for(const DeviceIdentity& model) const {
  std::vector<TableEntry> entries;
  for (const DeviceTable& section : devices) {
    if (section.device.same_model(model))
      entries.insert(entries.end(), section.entries.begin(), section.entries.end());
  }
  return entries;
}

void Table::merge(const DeviceTable& update) {
  const auto own = [&](const DeviceTable& section) { return section.device == update.device; };
  if (std::none_of(devices.begin(), devices.end(), own)) devices.push_back({update.device, {}});
  std::vector<TableEntry>& entries = std::find_if(devices.begin(), devices.end(), own)->entries;

  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < entries.size(); ++i) places[problem_key(entries[i].problem)] = i;
  for (const TableEntry& entry : update.entries) {
    const auto [place, is_new] = places.try_emplace(problem_key(entry.problem), entries.size());
    (is_new ? entries.emplace_back() : entries[place->second]) = entry;
  }
  for (DeviceTable& section : devices) {
    if (&section.entries == &entries || !section.device.same_model(update.device)) continue;
    std::erase_if(section.entries,
                  [&](const TableEntry& old) { return places.contains(problem_key(old.problem)); });
  }
  std::erase_if(devices, [](const DeviceTable& section) { return section.entries.empty(); });
}

Table parse_table(std::string_view text, const std::string& file, const Operators& operators) try {
  const Json json = parse_json(text);
  const Fields top{json};
  if (top.text("format", "") != kFormatName) {
    top.refuse("format", fmt::format("\"{}\"", kFormatName),
               "This is not a dispatch table; `firtune tune WORKLOADS -o TABLE` writes one.");
  }
  top.check_version(kTableVersion);
  top.allow_only({"format", "version", "devices", "$schema"});

  Table table{.version = static_cast<int>(top.integer("version"))};
  std::unordered_set<std::string> seen;
  top.each("devices", [&](const Fields& fields) {
    fields.allow_only({"kind", "name", "architecture", "toolchain", "entries"});
    DeviceTable& section = table.devices.emplace_back(DeviceTable{read_identity(fields), {}});
    fields.each("entries", [&](const Fields& entry) {
      section.entries.push_back(read_entry(entry, operators));
      if (table.version == 1) migrate_from_version_1(section.entries.back().config, section.device.kind);
      if (seen.insert(entry_key(section.device, section.entries.back())).second) return;
      entry.refuse("problem", "one entry per problem and device", "Remove one of the two entries.");
    });
  });
  return table;
} catch (const InputError& error) {
  refuse_other_kind(text, FileKind::table, file);
  throw error.in_file(file);
}

std::string to_text(const Table& table) { return rewrite("", {}, table); }

std::string rewrite(std::string_view text, const Table& old, const Table& table) {
  std::string whole{text};
  if (text.empty())
    whole =
        fmt::format("{{\n  \"format\": \"{}\",\n  \"version\": 0,\n  \"devices\": [\n  ]\n}}\n", kFormatName);
  set_member(whole, "version", std::to_string(kTableVersion));
  JsonList sections{whole, "devices"};

  // Split the old text into entries and empty sections, then assemble the new one from the pieces still in
  // use.
  struct Section {
    JsonItem item;
    JsonList list;
  };
  std::map<std::string, std::pair<JsonItem, const TableEntry*>> entries;
  std::vector<std::optional<Section>> emptied;
  for (const DeviceTable& section : old.devices) {
    JsonItem& item = sections.items[emptied.size()];
    JsonList list{std::exchange(item.value, {}), "entries"};
    for (std::size_t i = 0; i < list.items.size(); ++i) {
      const TableEntry& entry = section.entries[i];
      if (old.version == 1) {
        for (const auto& [from, to] : renamed_tunables(entry.config.family, section.device.kind))
          rename_keys(list.items[i].value, from, to);
      }
      entries[entry_key(section.device, entry)] = {std::move(list.items[i]), &entry};
    }
    list.items.clear();
    emptied.emplace_back(Section{std::move(item), std::move(list)});
  }
  const auto section_for = [&](const DeviceIdentity& device) -> Section {
    for (std::size_t i = 0; i < emptied.size(); ++i) {
      if (emptied[i] && old.devices[i].device == device) return *std::exchange(emptied[i], std::nullopt);
    }
    const std::string fresh = fmt::format("{{{}, \"entries\": [\n    ]}}", members_line(to_json(device)));
    return {{.before = "\n    "}, {fresh, "entries"}};
  };

  sections.items.clear();
  for (const DeviceTable& section : table.devices) {
    auto [item, list] = section_for(section.device);
    for (const TableEntry& entry : section.entries) {
      if (auto written = entries.extract(entry_key(section.device, entry))) {
        auto& [lines, old_entry] = written.mapped();
        edit_entry(list.items.emplace_back(std::move(lines)), *old_entry, entry);
      } else {
        list.items.push_back({.before = "\n      ", .value = entry_text(entry)});
      }
    }
    item.value = list.text();
    sections.items.push_back(std::move(item));
  }

  for (std::optional<Section>& left : emptied) {
    if (!left) continue;
    left->item.value = left->list.text();
    sections.keep_comments_of(left->item);
  }
  for (const auto& left : entries) sections.keep_comments_of(left.second.first);
  return with_line_ends_of(text, sections.text());
}

std::string table_schema(const Operators& operators) {
  OrderedJson schema = OrderedJson::parse(R"({
  "$schema": "https://json-schema.org/draft/2020-12/schema",
  "title": "firtune dispatch table",
  "description": "The form that firtune writes. Its reader also takes the spellings of a workload file, and also refuses what a schema cannot express: a repeated key or problem, and sizes that leave no output.",
  "type": "object",
  "required": ["format", "version", "devices"],
  "additionalProperties": false,
  "properties": {
    "$schema": {},
    "format": {"const": "firtune-table"},
    "version": {"type": "integer", "minimum": 1},
    "devices": {"type": "array", "items": {"$ref": "#/$defs/device"}}
  },
  "$defs": {
    "device": {
      "type": "object",
      "required": ["kind", "name", "architecture", "toolchain", "entries"],
      "additionalProperties": false,
      "properties": {
        "kind": {"enum": ["cpu", "cuda"]},
        "name": {"type": "string"},
        "architecture": {"type": "string"},
        "toolchain": {"type": "string"},
        "entries": {"type": "array", "items": {"$ref": "#/$defs/entry"}}
      }
    },
    "entry": {
      "type": "object",
      "required": ["name", "problem", "family", "parameters", "fingerprint", "time_us", "floor_us", "error"],
      "additionalProperties": false,
      "properties": {
        "name": {"type": "string", "description": "Of the workload. Lookups ignore it."},
        "problem": {"$ref": "#/$defs/problem"},
        "family": {"type": "string"},
        "parameters": {
          "type": "object",
          "additionalProperties": {"type": "integer", "minimum": 0, "maximum": 2147483647}
        },
        "fingerprint": {"type": "string", "description": "Of what ran when the entry was checked."},
        "time_us": {"$ref": "#/$defs/figure"},
        "default_us": {"$ref": "#/$defs/figure"},
        "stock_us": {"$ref": "#/$defs/figure"},
        "floor_us": {"$ref": "#/$defs/figure", "description": "A copy that moves as many bytes."},
        "error": {"$ref": "#/$defs/figure", "description": "The worst seen, as a fraction of its bound."}
      }
    },
    "figure": {"type": "number", "minimum": 0, "maximum": 1e15}
  }
})");
  schema["properties"]["version"]["maximum"] = kTableVersion;
  schema["$defs"]["problem"] = problem_schema(operators);
  return schema.dump(2) + '\n';
}

namespace fs = std::filesystem;

namespace {

Table table_in(const std::string& text, const fs::path& path, const Operators& operators) {
  return text.empty() ? Table{} : parse_table(text, path, operators);
}

}  // namespace

Table read_table_if_any(const fs::path& path, const Operators& operators) {
  return table_in(read_file_if_any(path), path, operators);
}

void update_table(const fs::path& path, const Operators& operators,
                  const std::function<void(Table&)>& change) {
  const UpdateLock lock{path};
  const std::string old_text = read_file_if_any(path);
  const Table old = table_in(old_text, path, operators);
  Table table = old;
  change(table);
  if (table == old && !old_text.empty()) return;  // and an older version stays readable by its release
  const std::string text = rewrite(old_text, old, table);
  if (std::ssize(text) > kMaxFileBytes) {
    throw InputError{{.file = path.string(),
                      .field = "the new table",
                      .value = "larger than 64 MiB",
                      .expected = "at most 64 MiB",
                      .remedy = "Keep several tables. The old one and any journal are unchanged."}};
  }
  if (text != old_text) write_file_atomically(path, text, Durability::synced);
}

}  // namespace ft
