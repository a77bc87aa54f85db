#include "tuner/shard.hpp"

#include <map>

#include "formats/records.hpp"

namespace ft {

std::vector<Workload> take_shard(std::vector<Workload> workloads, Shard shard) {
  const auto key = [](const Workload& w) { return std::pair{-w.problem.bytes(), problem_key(w.problem)}; };
  std::map<std::pair<std::int64_t, std::string>, std::int64_t> owners;
  for (const Workload& workload : workloads) owners[key(workload)];
  // Dealt there and back, the largest first, so that no shard gets the largest of every round.
  std::int64_t dealt = 0;
  for (auto& owner : owners) {
    const std::int64_t seat = dealt % shard.count;
    owner.second = dealt++ / shard.count % 2 == 0 ? seat : shard.count - 1 - seat;
  }
  std::erase_if(workloads, [&](const Workload& workload) { return owners[key(workload)] != shard.index; });
  return workloads;
}

}  // namespace ft
