#include "tuner/verify.hpp"

#include <algorithm>
#include <deque>

#include "tuner/compile_ahead.hpp"
#include "tuner/local_evaluator.hpp"
#include "tuner/measure/checker.hpp"

namespace ft {
namespace {

class Verifier {
 public:
  // Throws OutOfMemory where the workload does not fit.
  Verifier(Device& device, const References& references, const Workload& workload)
      : device_{device}, random_{device, references, workload.problem} {
    if (workload.answer)
      known_.emplace(device, references, workload.problem, CheckOptions{.given = &*workload.answer});
  }

  // Checks random values against the reference. If there is a known answer, then checks its values against
  // the reference and against the answer. Gives the first failure. A stock kernel's roundings may differ from
  // run to run, so it can pass one check and be inexact in the next.
  Outcome verify(Recipe recipe, bool is_stock) {
    require_alive(device_);
    return outcome_of([&] {
      const auto plan = device_.load(std::move(recipe));
      Outcome random = random_.check(*plan);
      if (!known_ || random.faulty()) return random;
      // A loss of precision is best shown on the values that the user gave.
      if (Outcome given = known_->check(*plan); !given.ok()) return given;
      if (Outcome answer = known_->check_answer(*plan, is_stock); !answer.ok() && random.ok()) return answer;
      return random;
    });
  }

 private:
  Device& device_;
  Checker random_;
  std::optional<Checker> known_;
};

VerifiedWorkload verify_workload(const Workload& workload, const std::vector<Config>& configs,
                                 const Catalog& catalog, const References& references, Device& device) try {
  if (configs.empty()) return {};
  const Problem& problem = workload.problem;
  const DeviceKind kind = device.info().identity.kind;
  Verifier verifier{device, references, workload};
  VerifiedWorkload result;
  for (const Config& config : configs) {
    const bool is_stock = catalog.find(config.family, problem, kind)->stock;
    const Outcome outcome = verifier.verify(catalog.lower(config, problem, device.info()), is_stock);
    result.configs.push_back(
        {config, outcome, catalog.is_expected_failure(outcome.status, config, problem, kind)});
  }
  return result;
} catch (const OutOfMemory& error) {
  return {.too_big = error.what()};
}

}  // namespace

void verify(const std::vector<Workload>& workloads, const Catalog& catalog, const References& references,
            Device& device, const std::function<std::vector<Config>(std::size_t index)>& configs_for,
            const std::function<void(std::size_t index, const VerifiedWorkload&)>& report) {
  constexpr std::size_t kLookahead = 16;
  const auto too_big = [&, free_bytes = device.free_bytes()](std::size_t index) {
    return why_too_big(references, workloads[index].problem, 0, free_bytes);
  };
  CompileAhead ahead{device};
  std::deque<std::vector<Config>> upcoming;
  for (std::size_t index = 0; index < workloads.size(); ++index, upcoming.pop_front()) {
    while (upcoming.size() < std::min(kLookahead, workloads.size() - index)) {
      const std::size_t next = index + upcoming.size();
      upcoming.push_back(too_big(next) ? std::vector<Config>{} : configs_for(next));
      for (const Config& config : upcoming.back())
        ahead.add(catalog.lower(config, workloads[next].problem, device.info()));
    }
    const std::optional<std::string> why = too_big(index);
    report(index, why ? VerifiedWorkload{.too_big = why}
                      : verify_workload(workloads[index], upcoming.front(), catalog, references, device));
  }
}

}  // namespace ft
