// Operators, their families and the families' sources: all that the selector and the tuner know of kernels.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/sources.hpp"
#include "kernels/family.hpp"

namespace ft {

// Where the sweeps ran that the default rules come from.
inline constexpr std::string_view kRulesArchitecture = "sm_90";

// Narrows a sweep.
struct SweepFilter {
  std::string family_glob = "*";
  std::vector<Axis> values;  // a family that lacks one of these axes is left out
};

class Catalog {
 public:
  // A problem's default comes from the first family that supports it and whose `default_if` holds: in this
  // order, or in that of their rule.
  Catalog(Operators operators, std::vector<Family> families, Sources sources);

  [[nodiscard]] const Operators& operators() const { return operators_; }
  [[nodiscard]] const std::vector<Family>& families() const { return families_; }
  [[nodiscard]] const Sources& sources() const { return sources_; }

  // Those of the problem's operator on this kind of device, whether or not they support this problem.
  [[nodiscard]] std::vector<const Family*> families(const Problem& problem, DeviceKind device) const;
  // Null where none has that name.
  [[nodiscard]] const Family* find(const std::string& name, const Problem& problem, DeviceKind device) const;

  // 16 hexadecimal digits that stand for what would run, and for the reference that checks it. On a GPU that
  // is the recipe, its kernels' tokens and the compiler's options; on the CPU, the tokens of the family's
  // source. They are the same in every process. A config that cannot run matches none that can.
  [[nodiscard]] std::string fingerprint(const Config& config, const Problem& problem,
                                        const DeviceInfo& device) const;

  // Whether this failure should fail no command: a stock family is only a baseline, and may be inexact.
  [[nodiscard]] bool is_expected_failure(Status status, const Config& config, const Problem& problem,
                                         DeviceKind device) const;

  // Why `config` cannot run this problem, if it cannot.
  [[nodiscard]] std::optional<std::string> why_cannot_run(const Config& config, const Problem& problem,
                                                          const DeviceInfo& device) const;
  // `config` is one that `why_cannot_run` accepts.
  [[nodiscard]] Recipe lower(const Config& config, const Problem& problem, const DeviceInfo& device) const;

  [[nodiscard]] Config default_config(const Problem& problem, const DeviceInfo& device) const;
  [[nodiscard]] std::optional<Config> stock_config(const Problem& problem, const DeviceInfo& device) const;

  // The default, stock and each family's default; then the rest, in a fixed shuffle, so that a sweep cut
  // short has sampled all of the space. The filter never removes the first two. No two are the same recipe.
  [[nodiscard]] std::vector<Config> candidates(const Problem& problem, const DeviceInfo& device,
                                               const SweepFilter& filter = {}) const;

 private:
  // The digest that `compute` gives, which is called only the first time for each key.
  [[nodiscard]] std::string cached_digest(const std::string& key,
                                          const std::function<std::string()>& compute) const;

  Operators operators_;
  std::vector<Family> families_;
  Sources sources_;
  mutable std::map<std::string, std::string> digests_;  // under fork_safe_mutex()
};

// For a configuration whose family the catalog lacks.
std::string why_missing(const Config& config);

// The files of kernels/, as they were at the build.
std::span<const EmbeddedFile> embedded_kernels();

// The families of this release, and their embedded sources.
std::vector<Family> builtin_families();
Sources builtin_sources();

}  // namespace ft
