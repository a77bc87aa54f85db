// Which configuration a table gives for a problem. The answer never depends on earlier questions.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/table.hpp"
#include "kernels/catalog.hpp"
#include "selector/neighbours.hpp"

namespace ft {

enum class Match { exact, nearest, other_device, default_rule };

constexpr std::string_view name_of(Match match) {
  constexpr std::array<std::string_view, 4> kNames{"exact", "nearest", "other_device", "default"};
  return kNames[static_cast<int>(match)];
}

struct Choice {
  Config config;
  Match match = Match::default_rule;
  // Whether these very kernels, from today's source, passed the tuner's checks on this architecture.
  bool checked = false;
  const TableEntry* entry = nullptr;  // both null for the default rule
  const DeviceIdentity* entry_device = nullptr;
  bool from_fallback = false;
};

// Why this release cannot use the entry: it lacks the family, or one of the values.
std::optional<std::string> why_retired(const TableEntry& entry, const DeviceIdentity& device,
                                       const Catalog& catalog);

class Lookup {
 public:
  // Gives the entries of the problem's class, in a table that outlives the lookup.
  using Fallback = std::function<const Table&(const Problem&)>;

  // Retired entries are left out with one warning.
  Lookup(const Catalog& catalog, Table table, const Warn& warn, Fallback fallback = {});
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;

  // The exact entry; else the nearest of the same class that is valid for this problem; else the same on
  // the closest other device; else the nearest that resembles it among the fallback's for this GPU
  // architecture; else the default rule.
  [[nodiscard]] Choice choose(const Problem& problem, const DeviceInfo& device,
                              bool allow_nondeterministic) const;

  // Those that have a section in the table.
  [[nodiscard]] std::vector<DeviceIdentity> devices() const {
    std::vector<DeviceIdentity> all;
    for (const DeviceTable& section : table_.devices) all.push_back(section.device);
    return all;
  }

  // Whether the table has an entry that was tuned on this model.
  [[nodiscard]] bool has_entries_for(const DeviceIdentity& device) const;

 private:
  struct Listed {
    const TableEntry* entry;
    const DeviceIdentity* device;
    const Family* family;
    bool from_fallback = false;
  };

  // The entries of one class in one section of a table.
  struct Kin {
    const DeviceIdentity* device;
    Neighbours entries;
  };

  using Usable = std::function<bool(const Listed&)>;

  void list(const DeviceTable& section, std::vector<std::string>& retired);
  [[nodiscard]] std::optional<Listed> from_table(const Problem& problem, const DeviceIdentity& device,
                                                 const Usable& usable) const;
  [[nodiscard]] std::optional<Listed> from_fallback(const Problem& problem, const DeviceIdentity& device,
                                                    const Usable& usable) const;
  [[nodiscard]] Choice choice_of(const Listed& listed, const Problem& problem,
                                 const DeviceInfo& device) const;

  const Catalog& catalog_;
  Table table_;
  Fallback fallback_;
  std::vector<Listed> listed_;
  std::unordered_map<std::string, std::vector<std::size_t>> by_problem_;
  std::unordered_map<std::string, std::vector<Kin>> by_class_;
};

}  // namespace ft
