#include "selector/coverage.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <numeric>
#include <set>

#include "core/text.hpp"
#include "device/cards.hpp"
#include "formats/records.hpp"

namespace ft {
namespace {

// Per block. An unknown architecture may have any of these.
std::vector<int> shared_kib(int capability) {
  if (const Card& card = card_like(capability); card.capability == capability) return {card.shared_kib};
  return {99, 163, 227, 327};
}

// All cards would take too long. These differ in what the rules ask about.
KernelSet untuned_kernels(const Problem& problem, const Catalog& catalog, int capability) {
  KernelSet kernels;
  std::set<std::string> configs;
  for (const DeviceInfo& card : cards_of(capability, "", {1, 4, 16, 64, 256})) {
    const Config config = catalog.default_config(problem, card);
    if (configs.insert(to_string(config)).second) add_kernels(catalog.lower(config, problem, card), kernels);
  }
  return kernels;
}

}  // namespace

std::vector<DeviceInfo> cards_of(int capability, const std::string& model,
                                 const std::vector<int>& processors) {
  std::vector<DeviceInfo> cards;
  for (const std::int64_t kib : shared_kib(capability)) {
    for (const int count : processors)
      cards.push_back({{DeviceKind::cuda, model, fmt::format("sm_{}", capability), ""}, count, kib << 10});
  }
  return cards;
}

std::vector<DeviceInfo> all_cards_of(int capability, const std::string& model) {
  constexpr int kMostProcessors = 256;
  std::vector<int> processors(kMostProcessors);
  std::iota(processors.begin(), processors.end(), 1);
  return cards_of(capability, model, processors);
}

void add_kernels(const Recipe& recipe, KernelSet& kernels) {
  for (const Launch& launch : recipe.launches) {
    const GpuKernel& kernel = std::get<GpuCall>(launch.call).kernel;
    kernels.try_emplace(kernel.source(), kernel);
  }
}

std::string pool_of(const Problem& problem, const Catalog& catalog) {
  const Operator& op = problem.op();
  OrderedJson fields = to_json(problem);
  // Kernels take these when they run. What they compile in of them shows in their source, below.
  const auto leave_out = [&](const std::string& key) {
    if (fields.contains(key)) fields[key] = nullptr;
  };
  leave_out("shape");
  for (const Field& field : op.fields) {
    if (field.run_time) leave_out(field.name);
  }
  for (int i = 0; i < std::ssize(op.operands); ++i) leave_out(op.key_prefix(i) + "strides");
  std::string key = fields.dump();
  for (const std::optional<Tensor>& tensor : problem.operands()) {
    if (!tensor) continue;
    key += fmt::format(" {}", tensor->vector_bytes(tensor->inner_axis(problem.layout())));
    for (const std::int64_t size : tensor->sizes) {
      key += fmt::format(" {}", size == 0 ? -1 : std::lround(2 * std::log2(static_cast<double>(size))));
    }
  }
  for (const int capability : {75, 86, 90, 100}) {
    for (const auto& [source, kernel] : untuned_kernels(problem, catalog, capability)) key += source;
  }
  return digest(key);
}

}  // namespace ft
