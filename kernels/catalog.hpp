// A list of families with their sources: all that the selector and the tuner know of kernels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/sources.hpp"
#include "kernels/family.hpp"

namespace ft {

// Narrows a sweep.
struct SweepFilter {
  std::string family_glob = "*";
  std::vector<Axis> values;  // a family that lacks one of these axes is left out
};

class Catalog {
 public:
  // In order of preference: the first family that applies to a problem gives its default.
  Catalog(std::vector<Family> families, Sources sources);

  [[nodiscard]] const Sources& sources() const { return sources_; }

  // Those that serve the problem's operator on this kind of device, whether or not they apply.
  [[nodiscard]] std::vector<const Family*> families(const Problem& problem, DeviceKind device) const;
  // Null where none has that name.
  [[nodiscard]] const Family* find(const std::string& name, const Problem& problem, DeviceKind device) const;

  [[nodiscard]] const std::string& fingerprint(const Family& family) const;

  // Whether this failure fails no command: stock shows what the customary way costs, in precision too.
  [[nodiscard]] bool excuses(Status status, const Config& config, const Problem& problem,
                             DeviceKind device) const;

  // Why `config` cannot run this problem, if it cannot.
  [[nodiscard]] std::optional<std::string> refusal(const Config& config, const Problem& problem,
                                                   const DeviceInfo& device) const;
  // `config` is one that `refusal` accepts.
  [[nodiscard]] Recipe lower(const Config& config, const Problem& problem, const DeviceInfo& device) const;

  [[nodiscard]] Config default_config(const Problem& problem, const DeviceInfo& device) const;
  [[nodiscard]] std::optional<Config> stock_config(const Problem& problem, const DeviceInfo& device) const;

  // The default, stock and each family's default; then the rest, in a fixed shuffle, so that a sweep cut
  // short has sampled all of the space. The filter never removes the first two. No two are the same recipe.
  [[nodiscard]] std::vector<Config> candidates(const Problem& problem, const DeviceInfo& device,
                                               const SweepFilter& filter = {}) const;

 private:
  std::vector<Family> families_;
  Sources sources_;
  std::vector<std::string> fingerprints_;
};

// The families of this release, and their embedded sources.
std::vector<Family> builtin_families();
Sources builtin_sources();

}  // namespace ft
