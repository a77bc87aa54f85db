// Gathers the evidence for the default rules on the first GPU, as a line of JSON for each workload.
//
//   firtune_rule_sweep WORKLOADS.json SECONDS [OPERATOR/FAMILY] > evidence.jsonl
//
// It times each family's starting point, the neighbours of those near the lead, and then a descent from the
// best. Times are taken as the tuner takes them, but no result is checked, and workloads go side by side to
// keep the compilers busy. Given a family, it sweeps only the workloads that the family takes.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <chrono>
#include <cmath>
#include <mutex>
#include <random>

#include "device/cpu/threads.hpp"
#include "formats/records.hpp"
#include "formats/workloads.hpp"
#include "kernels/default_rule.hpp"
#include "selector/builtin_catalog.hpp"
#include "selector/selector.hpp"
#include "tuner/measure/timer.hpp"

namespace ft {
namespace {

// A GPU that several threads take turns on, with values for any operand.
struct SharedGpu {
  explicit SharedGpu(const std::vector<Workload>& workloads) {
    DeviceOptions options{.sources = measuring_sources()};
    options.read_environment();
    device = open_device(0, options);
    // Of either sign, and an ordinary size in every float type.
    std::vector<std::uint16_t> words(1 << 22);
    std::ranges::generate(words,
                          [random = std::minstd_rand{}]() mutable { return 0x3C00 | (random() & 0x807F); });
    const std::int64_t part = 2 * std::ssize(words);
    std::int64_t bytes = 0;
    for (const Workload& workload : workloads) bytes = std::max(bytes, workload.problem.bytes() + part);
    inputs = device->allocate(bytes + part);
    small_outputs = device->allocate(part);
    for (std::int64_t at = 0; at < bytes; at += part) device->upload(inputs.get() + at, words.data(), part);
  }

  std::unique_ptr<Device> device;
  Buffer inputs, small_outputs;
  std::mutex turn;
};

// One step either way along each axis.
std::vector<Config> neighbours(const Config& config, const Space& space) {
  std::vector<Config> found;
  for (const Axis& axis : space.axes()) {
    if (axis.name == "pad_bands") continue;  // it gives up speed on purpose, for fewer kernels
    for (const int steps : {-1, 1}) {
      Config other = config;
      other.parameters[axis.name] = moved(axis, config.parameters.at(axis.name), steps);
      if (other != config) found.push_back(std::move(other));
    }
  }
  return found;
}

class Sweep {
 public:
  Sweep(const Problem& problem, SharedGpu& gpu) : problem_{problem}, gpu_{gpu} {}
  ~Sweep() {
    const std::lock_guard lock{gpu_.turn};
    timer_.reset();
  }

  OrderedJson run() {
    std::vector<Config> starts;
    OrderedJson result{{"problem", to_json(problem_)}};
    for (const Family* family : catalog_.families(problem_, DeviceKind::cuda)) {
      if (family->stock || !family->deterministic || family->why_unsupported(problem_)) continue;
      const Space& space = spaces_[family->name] = family->space(problem_, gpu_.device->info());
      const std::optional<Parameters> point = space.default_point();
      if (!point) continue;
      starts.push_back({family->name, *point});
      result["families"][family->name]["start"] = *point;
      for (const Axis& axis : space.axes()) result["families"][family->name]["axes"][axis.name] = axis.values;
      for (const auto& [name, fact] : family->rule->facts(problem_)) result["facts"][name] = fact.value;
    }
    const Config chosen = catalog_.default_config(problem_, gpu_.device->info());
    measure(starts);
    measure({chosen});

    std::ranges::sort(starts, {}, [&](const Config& config) { return time_of(config); });
    const double lead = time_of(starts.front());
    for (std::size_t i = 0; i < std::min<std::size_t>(starts.size(), 3) && time_of(starts[i]) < 1.3 * lead;
         ++i)
      explore(starts[i]);
    explore(Config{best_});

    result["default_us"] = time_of(chosen);
    result["floor_us"] = floor_us_;
    result["times"] = times_;  // a point that is not valid has null
    return result;
  }

 private:
  [[nodiscard]] double time_of(const Config& config) const { return times_.at(to_string(config)); }

  // Measures the neighbours, and then all their gains together.
  void explore(const Config& centre) {
    std::vector<Config> around = neighbours(centre, spaces_.at(centre.family));
    measure(around);
    std::ranges::sort(around, std::greater{}, [&](const Config& config) { return time_of(config); });
    Config together = centre;
    for (const Config& other : around) {
      for (const auto& [name, value] : other.parameters) {
        if (value != centre.parameters.at(name) && time_of(other) < 0.99 * time_of(centre))
          together.parameters[name] = value;
      }
    }
    measure({together});
  }

  void measure(const std::vector<Config>& configs) {
    Device& device = *gpu_.device;
    std::vector<std::pair<Config, Recipe>> wanted;
    for (const Config& config : configs) {
      if (!times_.try_emplace(to_string(config), HUGE_VAL).second) continue;
      if (!spaces_.at(config.family).may_be_default(config.parameters)) continue;
      const Recipe& recipe =
          wanted.emplace_back(config, catalog_.lower(config, problem_, device.info())).second;
      for (const Launch& launch : recipe.launches) device.compile(std::get<GpuCall>(launch.call).kernel);
    }
    const std::lock_guard lock{gpu_.turn};
    if (!timer_) {
      timer_.emplace(device, problem_, [this](int operand) -> std::byte* {
        if (!problem_.operands()[operand]) return nullptr;
        return (problem_.op().operands[operand].written ? gpu_.small_outputs : gpu_.inputs).get();
      });
      floor_us_ = Timer::microseconds(timer_->replay_of_floor());
    }
    for (auto& [config, recipe] : wanted) {
      const auto [known, is_new] = by_recipe_.try_emplace(recipe.digest());
      if (is_new)
        known->second =
            Timer::microseconds(timer_->replay_of(*device.load(std::move(recipe))), 1.05 * best_us_);
      times_[to_string(config)] = known->second;
      if (known->second < best_us_) std::tie(best_, best_us_) = std::pair{config, known->second};
    }
  }

  const Catalog& catalog_ = builtin_catalog();
  const Problem& problem_;
  SharedGpu& gpu_;
  std::optional<Timer> timer_;
  std::map<std::string, Space> spaces_;
  std::map<std::string, double> times_, by_recipe_;
  Config best_;
  double best_us_ = HUGE_VAL, floor_us_ = 0;
};

bool takes(const std::string& operator_and_family, const Problem& problem) {
  return std::ranges::any_of(builtin_catalog().families(problem, DeviceKind::cuda),
                             [&](const Family* family) {
                               return family->operators.front() + "/" + family->name == operator_and_family &&
                                      !family->why_unsupported(problem);
                             });
}

void sweep_all(const char* path, std::chrono::seconds budget, const std::string& only) {
  std::vector<Workload> workloads = parse_workloads(read_file(path), path, builtin_catalog().operators());
  std::erase_if(workloads, [&](const Workload& one) { return !only.empty() && !takes(only, one.problem); });
  const auto end = std::chrono::steady_clock::now() + budget;
  SharedGpu gpu{workloads};
  parallel_for(available_threads() + 4, std::ssize(workloads), [&](std::int64_t index) {
    if (std::chrono::steady_clock::now() > end) return;
    try {
      OrderedJson line = Sweep{workloads[index].problem, gpu}.run();
      line["name"] = workloads[index].name;
      fmt::print("{}\n", line.dump());
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: {}\n", workloads[index].name, error.what());
    }
  });
}

}  // namespace
}  // namespace ft

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4)
    throw std::invalid_argument{"usage: firtune_rule_sweep WORKLOADS.json SECONDS [OPERATOR/FAMILY]"};
  ft::sweep_all(argv[1], std::chrono::seconds{std::stoi(argv[2])}, argc == 4 ? argv[3] : "");
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
