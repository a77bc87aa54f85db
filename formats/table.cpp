#include "formats/table.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/text.hpp"
#include "formats/records.hpp"

namespace ft {
namespace {

constexpr const char* kFormatName = "firtune-table";
constexpr std::string_view kEntryStart = "\n      {\"name\": ";
constexpr std::string_view kSectionEnd = "\n    ]}";

double read_figure(const Fields& fields, const std::string& key) {
  const double value = fields.number(key);
  if (value < 0 || value > 1e15) fields.refuse(key, "0 to 1e15", "Remove this entry, and tune it again.");
  return value;
}

TableEntry read_entry(const Fields& fields) {
  fields.allow_only({"name", "problem", "family", "parameters", "fingerprint", "time_us", "default_us",
                     "stock_us", "floor_us", "error"});
  TableEntry entry{.name = fields.text("name")};
  fields.object("problem", [&](const Fields& problem) { entry.problem = read_problem(problem); });
  entry.config = read_config(fields);
  entry.fingerprint = fields.text("fingerprint");
  entry.time_us = read_figure(fields, "time_us");
  if (fields.has("default_us")) entry.default_us = read_figure(fields, "default_us");
  if (fields.has("stock_us")) entry.stock_us = read_figure(fields, "stock_us");
  entry.floor_us = read_figure(fields, "floor_us");
  entry.error = read_figure(fields, "error");
  return entry;
}

// The members of `object`, without its braces.
std::string members(const OrderedJson& object) {
  const std::string text = one_line(object);
  return text.substr(1, text.size() - 2);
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
  return fmt::format("{}{},\n       \"problem\": {},\n       {},\n       {}}}", kEntryStart,
                     one_line(entry.name), one_line(to_json(entry.problem)), members(choice),
                     members(figures));
}

}  // namespace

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
    if (own(section) || !section.device.same_model(update.device)) continue;
    std::erase_if(section.entries,
                  [&](const TableEntry& old) { return places.contains(problem_key(old.problem)); });
  }
  std::erase_if(devices, [](const DeviceTable& section) { return section.entries.empty(); });
}

Table parse_table(std::string_view text, const std::string& file) try {
  const Json json = parse_json(text);
  const Fields top{json};
  if (top.text("format", "") != kFormatName) {
    top.refuse("format", fmt::format("\"{}\"", kFormatName),
               "This is not a dispatch table; `firtune tune WORKLOADS -o TABLE` writes one.");
  }
  top.check_version(kTableVersion);
  top.allow_only({"format", "version", "devices", "$schema"});

  Table table;
  std::unordered_set<std::string> seen;
  top.each("devices", [&](const Fields& fields) {
    fields.allow_only({"kind", "name", "architecture", "toolchain", "entries"});
    DeviceTable& section = table.devices.emplace_back(DeviceTable{read_identity(fields), {}});
    const std::string model = digest(section.device.name + '\n' + section.device.architecture);
    fields.each("entries", [&](const Fields& entry) {
      section.entries.push_back(read_entry(entry));
      if (seen.insert(model + problem_key(section.entries.back().problem)).second) return;
      entry.refuse("problem", "one entry per problem and device", "Remove one of the two entries.");
    });
  });
  return table;
} catch (const InputError& error) {
  throw error.in_file(file);
}

std::string to_text(const Table& table) {
  std::vector<std::string> sections;
  for (const DeviceTable& section : table.devices) {
    std::vector<std::string> entries;
    for (const TableEntry& entry : section.entries) entries.push_back(entry_text(entry));
    sections.push_back(fmt::format("\n    {{{}, \"entries\": [{}{}", members(to_json(section.device)),
                                   join(entries, ","), kSectionEnd));
  }
  return fmt::format("{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"devices\": [{}\n  ]\n}}\n",
                     kFormatName, kTableVersion, join(sections, ","));
}

std::string excerpt(std::string_view text, std::string_view prefix) {
  const std::string wanted = fmt::format("{}\"{}", kEntryStart, prefix);
  std::string kept;
  while (text.find(kEntryStart) != std::string_view::npos) {
    const std::size_t first = text.find(kEntryStart);
    const std::string_view section = text.substr(0, text.find(kSectionEnd, first));
    std::vector<std::string> entries;
    for (std::size_t at = section.find(wanted); at != std::string_view::npos;
         at = section.find(wanted, at + 1)) {
      const std::string_view entry = section.substr(at, section.find(kEntryStart, at + 1) - at);
      entries.emplace_back(entry.substr(0, entry.rfind('}') + 1));
    }
    kept.append(section.substr(0, first)).append(join(entries, ","));
    text.remove_prefix(section.size());
  }
  return kept.append(text);
}

}  // namespace ft
