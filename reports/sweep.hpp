// What a journal says of one workload on one device.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/journal.hpp"
#include "reports/standings.hpp"

namespace ft {

class Sweep {
 public:
  struct Candidate {
    Config config;
    Status status = Status::ok;  // that of its last failure, at any stage
    std::string reason;
    std::optional<double> error;
    std::optional<double> sweep_us;
    std::vector<double> finals_us;

    [[nodiscard]] std::optional<double> time_us() const;
  };

  // A record of another problem under this name starts the sweep afresh.
  void add(const JournalRecord& record);

  [[nodiscard]] const std::vector<Candidate>& candidates() const { return candidates_; }
  // These are null where the journal has none.
  [[nodiscard]] const Candidate* find(const std::string& config) const;
  [[nodiscard]] const Candidate* default_rule() const;
  [[nodiscard]] const Candidate* stock() const;
  // Of those that passed; a finalist if there is one, since its time is the surer.
  [[nodiscard]] const Candidate* fastest() const;

  // With the fastest in the winner's place.
  [[nodiscard]] Standing standing() const;

  std::string workload;
  std::string device;
  std::string winner;  // as a table has it; empty without one

 private:
  std::optional<Problem> problem_;
  std::vector<Candidate> candidates_;
  std::unordered_map<std::string, std::size_t> places_;
  std::vector<double> floors_us_;
};

}  // namespace ft
