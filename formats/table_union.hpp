// Joins tables. No entry is lost without a word.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/errors.hpp"
#include "formats/table.hpp"

namespace ft {

// Which stays, of two different entries for one problem and device model.
enum class Prefer { neither, faster, last };

class TableUnion {
 public:
  explicit TableUnion(Prefer prefer) : prefer_{prefer} {}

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

  Prefer prefer_;
  std::vector<DeviceIdentity> devices_;
  std::vector<std::string> files_;
  std::vector<Held> held_;
  std::unordered_map<std::string, std::size_t> places_;  // by model and problem
  std::vector<std::string> dropped_;
};

}  // namespace ft
