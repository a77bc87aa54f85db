// Which configuration a table gives for a problem. The answer never depends on earlier questions.
#pragma once

#include <array>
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
  // Whether these very kernels, from today's source, passed the tuner's checks on this architecture.
  bool checked = false;
  const TableEntry* entry = nullptr;  // both null for the default rule
  const DeviceIdentity* entry_device = nullptr;
};

class Lookup {
 public:
  // Retired entries, whose family or values this release lacks, are left out with one warning.
  Lookup(const Catalog& catalog, Table table, const Warn& warn);
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;

  // The exact entry; else the nearest of the same class that is valid for this problem; else the same on
  // the closest other device; else the default rule.
  [[nodiscard]] Choice choose(const Problem& problem, const DeviceInfo& device,
                              bool allow_nondeterministic) const;

 private:
  struct Listed {
    const TableEntry* entry;
    const DeviceIdentity* device;
    const Family* family;
    std::vector<double> features;
  };

  [[nodiscard]] Choice choice_of(const Listed& listed, const Problem& problem,
                                 const DeviceInfo& device) const;

  const Catalog& catalog_;
  Table table_;
  std::vector<Listed> listed_;
  std::unordered_map<std::string, std::vector<std::size_t>> by_problem_;
  std::unordered_map<std::string, std::vector<std::size_t>> by_class_;
};

}  // namespace ft
