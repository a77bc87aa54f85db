// Which configuration a table gives for a problem. The answer never depends on earlier questions.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/table.hpp"
#include "kernels/catalog.hpp"

namespace ft {

enum class Match { exact, nearest, other_device, default_rule };

constexpr std::string_view name_of(Match match) {
  constexpr std::array<std::string_view, 4> kNames{"exact", "nearest", "other_device", "default"};
  return kNames[static_cast<int>(match)];
}

struct Choice {
  Config config;
  Match match = Match::default_rule;
  // Whether exactly these kernels, from today's source, passed the tuner's checks on this architecture.
  bool checked = false;
  const TableEntry* entry = nullptr;  // both null for the default rule
  const DeviceIdentity* entry_device = nullptr;
};

// Why this release cannot use the entry: it has failed a check, or the release lacks the family, or one of
// the values.
std::optional<std::string> why_retired(const TableEntry& entry, const DeviceIdentity& device,
                                       const Catalog& catalog);

// Between the features of two problems of one class.
double squared_distance(std::span<const double> a, std::span<const double> b);

class Lookup {
 public:
  // Retired entries are left out with one warning.
  Lookup(const Catalog& catalog, Table table, const Warn& warn);
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;

  // The table's exact entry for this model; else the nearest entry among those
  // that resemble the problem; else the default rule. docs/reference/selector.md has the order. A
  // configuration that has failed a check is never chosen; if that leaves none, it throws InputError.
  [[nodiscard]] Choice choose(const Problem& problem, const DeviceInfo& device,
                              bool allow_nondeterministic) const;

  // The same configuration, without the cost of finding out whether it counts as checked.
  [[nodiscard]] Config choose_config(const Problem& problem, const DeviceInfo& device,
                                     bool allow_nondeterministic) const;

  // The table's nearest entry that counts as checked for this problem, however different the two problems
  // are.
  [[nodiscard]] std::optional<Choice> nearest_checked(const Problem& problem, const DeviceInfo& device,
                                                      bool allow_nondeterministic) const;

  // Whether the table has an entry that was tuned on this model.
  [[nodiscard]] bool has_entries_for(const DeviceIdentity& device) const;

 private:
  // An entry, and the section that it is in.
  struct EntryRef {
    const TableEntry* entry;
    const DeviceTable* section;
  };

  // The entries of one class in one section, in the table's order.
  struct ClassEntries {
    const DeviceTable* section;
    std::vector<const TableEntry*> entries;
    std::vector<double> features;  // of each entry's problem, one after another
  };

  using Usable = std::function<bool(const EntryRef&)>;

  // None where the default rule applies.
  [[nodiscard]] std::optional<EntryRef> find_entry(const Problem& problem, const DeviceInfo& device,
                                                   bool allow_nondeterministic) const;
  [[nodiscard]] std::optional<EntryRef> from_table(const Problem& problem, const DeviceIdentity& device,
                                                   const Usable& usable) const;
  [[nodiscard]] Config default_config(const Problem& problem, const DeviceInfo& device) const;
  [[nodiscard]] bool can_run(const EntryRef& ref, const Problem& problem, const DeviceInfo& device,
                             bool allow_nondeterministic) const;
  // Whether an entry of a user's family was checked as that is now, and on a problem like this one.
  [[nodiscard]] bool vouches(const EntryRef& ref, const Problem& problem, const DeviceInfo& device) const;
  [[nodiscard]] bool has_failed(const Config& config, const Problem& problem, const DeviceInfo& device) const;
  // Whether the entry compiles to the same kernels for this problem as for its own.
  [[nodiscard]] bool keeps_kernels(const TableEntry& entry, const Problem& problem,
                                   const DeviceInfo& device) const;
  [[nodiscard]] Choice choice_of(const EntryRef& ref, const Problem& problem, const DeviceInfo& device) const;

  const Catalog& catalog_;
  Table table_;
  Warn warn_;
  mutable std::atomic<bool> warned_of_change_{false};
  std::unordered_map<std::string, std::vector<EntryRef>> by_problem_;
  std::unordered_map<std::string, std::vector<ClassEntries>> by_class_;
  std::unordered_multimap<std::string, EntryRef> failed_;  // by class
};

}  // namespace ft
