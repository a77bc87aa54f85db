// The families of filtered_snake and its backward.

#include "kernels/default_rule.hpp"
#include "operators/filtered_snake.hpp"

namespace ft {

// Each is defined in the file of its name.
Family filtered_snake_warp();
Family filtered_snake_march();
Family filtered_snake_tiled();
Family filtered_snake_cpu_tiled();

namespace {

Facts facts_of(const Problem& problem) {
  const auto& op = problem.as<FilteredSnake>();
  return {{"backward", op.backward},
          {"ratio", op.ratio},
          {"batch", problem.input().batch()},
          {"channel_samples", problem.input().batch() * problem.input().width()}};
}

}  // namespace

std::vector<Family> filtered_snake_families() {
  static const auto& rule = *new DefaultRule{"filtered_snake", facts_of};
  return rule.govern(
      {filtered_snake_warp(), filtered_snake_march(), filtered_snake_tiled(), filtered_snake_cpu_tiled()});
}

}  // namespace ft
