// Splits workloads among machines that do not talk to each other, and merges the tables that they write.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/errors.hpp"
#include "formats/table.hpp"
#include "formats/workloads.hpp"
#include "kernels/catalog.hpp"

namespace ft {

struct Shard {
  int index = 0;  // from 0
  int count = 1;
};

// The split depends only on the set of problems: not on their order, their names or the device. Shards differ
// by at most one problem, and have a similar mix of large and small ones. The order is kept.
std::vector<Workload> take_shard(std::vector<Workload> workloads, Shard shard);

// Which of two different entries for one problem and device model is kept. Where one has failed, `supersedes`
// decides.
enum class Prefer { neither, faster, last };

// Joins tables, and reports every entry that it drops.
class TableUnion {
 public:
  TableUnion(Prefer prefer, const Catalog& catalog) : prefer_{prefer}, catalog_{catalog} {}

  // Refuses a clash where neither is preferred. `file` names the table in messages.
  void add(Table table, const std::string& file);

  [[nodiscard]] Table table() const;
  // A sentence for each entry that lost a clash.
  [[nodiscard]] const std::vector<std::string>& dropped() const { return dropped_; }

 private:
  // An entry, and where it came from.
  struct SourcedEntry {
    TableEntry entry;
    std::size_t device;  // indices into devices_ and files_
    std::size_t file;
  };

  enum class EntryState { retired, stale, checked };

  [[nodiscard]] EntryState state_of(const SourcedEntry& one) const;
  void resolve_clash(SourcedEntry& incumbent, SourcedEntry challenger);
  [[nodiscard]] bool is_better(const SourcedEntry& challenger, const SourcedEntry& incumbent) const;

  Prefer prefer_;
  const Catalog& catalog_;
  std::vector<DeviceIdentity> devices_;
  std::vector<std::string> files_;
  std::vector<SourcedEntry> entries_;
  std::unordered_map<std::string, std::size_t> places_;  // by model and problem
  std::vector<std::string> dropped_;
};

}  // namespace ft
