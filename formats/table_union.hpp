// Joins tables. No entry is lost without a word.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/errors.hpp"
#include "formats/table.hpp"

namespace ft {

// Which stays, of two different entries for one problem and device model. Where one has failed, `supersedes`
// decides.
enum class Prefer { neither, faster, last };

// What this release makes of an entry.
enum class EntryState { retired, stale, checked };

class TableUnion {
 public:
  using Validity = std::function<EntryState(const TableEntry&, const DeviceIdentity&)>;

  TableUnion(Prefer prefer, Validity validity) : prefer_{prefer}, validity_{std::move(validity)} {}

  // Refuses a clash where neither is preferred. `file` names the table in messages.
  void add(Table table, const std::string& file);

  [[nodiscard]] Table table() const;
  // A sentence for each entry that lost a clash.
  [[nodiscard]] const std::vector<std::string>& dropped() const { return dropped_; }

 private:
  struct Held {
    TableEntry entry;
    std::size_t device;  // indices into devices_ and files_
    std::size_t file;
  };

  void settle(Held& held, Held rival);
  [[nodiscard]] bool is_better(const Held& rival, const Held& held) const;

  Prefer prefer_;
  Validity validity_;
  std::vector<DeviceIdentity> devices_;
  std::vector<std::string> files_;
  std::vector<Held> held_;
  std::unordered_map<std::string, std::size_t> places_;  // by model and problem
  std::vector<std::string> dropped_;
};

}  // namespace ft
