#include "tuner/verify.hpp"

#include "tuner/local_evaluator.hpp"

namespace ft {

Verifier::Verifier(Device& device, const Workload& workload)
    : device_{device}, random_{device, workload.problem} {
  if (workload.answer) known_.emplace(device, workload.problem, CheckOptions{.given = &*workload.answer});
}

Outcome Verifier::verify(Recipe recipe, bool is_stock) {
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

}  // namespace ft
