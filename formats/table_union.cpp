#include "formats/table_union.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/records.hpp"

namespace ft {

void TableUnion::add(Table table, const std::string& file) {
  files_.push_back(file);
  for (DeviceTable& section : table.devices) {
    const auto index_where = [&](const auto& matches) -> std::size_t {
      return std::find_if(devices_.begin(), devices_.end(), matches) - devices_.begin();
    };
    const std::size_t device = index_where([&](const auto& known) { return known == section.device; });
    if (device == devices_.size()) devices_.push_back(section.device);
    const std::size_t model =
        index_where([&](const auto& known) { return known.same_model(section.device); });

    for (TableEntry& entry : section.entries) {
      const auto [place, is_new] =
          places_.try_emplace(std::to_string(model) + problem_key(entry.problem), held_.size());
      Held held{std::move(entry), device, files_.size() - 1};
      is_new ? held_.push_back(std::move(held)) : settle(held_[place->second], std::move(held));
    }
  }
}

void TableUnion::settle(Held& held, Held rival) {
  if (held.entry == rival.entry && held.device == rival.device) return;
  const auto described = [&](const Held& one) {
    return fmt::format("{} ({:g} us)", to_string(one.entry.config), one.entry.time_us);
  };
  const std::string what = fmt::format("\"{}\" on {}", rival.entry.name, devices_[rival.device].name);
  const bool any_failed = failed_config(held.entry) || failed_config(rival.entry);
  if (prefer_ == Prefer::neither && !any_failed) {
    throw InputError{
        {.file = files_[rival.file],
         .field = "the entry " + what,
         .value = described(rival),
         .expected = fmt::format("the same as in {}, which has {}", files_[held.file], described(held)),
         .remedy = "Say which stays: --prefer faster, or --prefer last."}};
  }
  if (any_failed ? supersedes(rival.entry, held.entry) : prefer_ == Prefer::last || is_better(rival, held))
    std::swap(held, rival);
  dropped_.push_back(fmt::format("{}: dropped {} of {} for {} of {}", what, described(rival),
                                 files_[rival.file], described(held), files_[held.file]));
}

// The time of an entry that cannot run counts for nothing, and neither does an outdated time of the same one.
bool TableUnion::is_better(const Held& rival, const Held& held) const {
  const EntryState rivals = validity_(rival.entry, devices_[rival.device]);
  const EntryState own = validity_(held.entry, devices_[held.device]);
  const bool by_state =
      std::min(rivals, own) == EntryState::retired || rival.entry.config == held.entry.config;
  return rivals != own && by_state ? rivals > own : supersedes(rival.entry, held.entry);
}

Table TableUnion::table() const {
  Table table;
  for (const DeviceIdentity& device : devices_) table.devices.push_back({device, {}});
  for (const Held& held : held_) table.devices[held.device].entries.push_back(held.entry);
  std::erase_if(table.devices, [](const DeviceTable& section) { return section.entries.empty(); });
  return table;
}

}  // namespace ft
