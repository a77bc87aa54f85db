#include "tuner/worker_evaluator.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "formats/records.hpp"
#include "tuner/local_evaluator.hpp"

namespace ft {
namespace {

// For the work that is no candidate's: opening the device, and the reference.
constexpr double kPatientSeconds = 1800;

Outcome hang(double seconds) {
  return {.status = Status::hung, .reason = fmt::format("gave no answer within {} s (--timeout)", seconds)};
}

Outcome death(int status) {
  if (WIFEXITED(status)) {
    return {.status = Status::crashed,
            .reason = fmt::format("the worker exited with status {}", WEXITSTATUS(status))};
  }
  if (WTERMSIG(status) == SIGKILL) {
    return {.status = Status::no_memory,
            .reason = "the worker was killed, as the system does when memory runs out"};
  }
  return {.status = Status::crashed,
          .reason = fmt::format("the worker died of signal {} ({})", WTERMSIG(status),
                                strsignal(WTERMSIG(status)))};
}

// Whether the worker's memory, stream or context may be the worse for it.
bool spoils_worker(Status status) {
  return status == Status::bad_write || status == Status::failed || status == Status::no_memory ||
         status == Status::crashed || status == Status::hung;
}

OrderedJson to_json(const Trial& trial) {
  OrderedJson object;
  write_trial(trial, object);
  if (std::isfinite(trial.cutoff_us)) object["cutoff_us"] = trial.cutoff_us;
  return object;
}

}  // namespace

WorkerEvaluator::WorkerEvaluator(WorkerOptions options) : options_{std::move(options)}, device_{start()} {}

DeviceInfo WorkerEvaluator::start() {
  prepared_.reset();
  double waited = 0;
  const auto line = worker_.emplace(options_.arguments).channel().receive([&] {
    return (waited += Channel::kTickSeconds) < kPatientSeconds;
  });
  if (!line) {
    throw NoDevice{"the device could not be opened: " +
                   (waited < kPatientSeconds ? death(worker_->stop()).reason : "it gave no answer")};
  }
  const Json json = parse_json(*line);
  const Fields greeting{json};
  if (greeting.has("refusal")) throw NoDevice{greeting.text("refusal")};
  free_bytes_ = std::max(free_bytes_, greeting.integer("free_bytes"));
  return {read_identity(greeting), static_cast<int>(greeting.integer("processors")),
          greeting.integer("max_shared_bytes")};
}

double WorkerEvaluator::timeout() const {
  return options_.timeout_seconds.value_or(device_.identity.kind == DeviceKind::cpu ? 600 : 60);
}

Outcome WorkerEvaluator::ask(const char* verb, const Problem& problem, OrderedJson request, double seconds) {
  if (options_.overdue()) throw OutOfTime{"the budget ran out"};
  if (!worker_) start();
  request["do"] = verb;
  request["problem"] = ft::to_json(problem);
  worker_->channel().send(one_line(request));

  double waited = 0;
  bool overdue = false;
  const auto line = worker_->channel().receive([&] {
    overdue = options_.overdue();
    return (waited += Channel::kTickSeconds) < seconds && !overdue;
  });
  Outcome outcome;
  if (line) {
    const Json reply = parse_json(*line);
    outcome = read_outcome(Fields{reply});
  } else {
    outcome = waited < seconds ? death(worker_->stop()) : hang(seconds);
  }
  if (spoils_worker(outcome.status)) worker_.reset();
  if (overdue) throw OutOfTime{"the budget ran out"};
  return outcome;
}

void WorkerEvaluator::expect(const std::vector<Trial>& trials) {
  if (trials.empty() || device_.identity.kind == DeviceKind::cpu) return;
  OrderedJson request;
  for (const Trial& trial : trials) request["trials"].push_back(to_json(trial));
  ask("expect", trials.front().problem, std::move(request), timeout());
}

void WorkerEvaluator::admit(const Problem& problem) const {
  if (const auto why = lack_of_room(problem, Timer::bytes_for(problem), free_bytes_)) throw OutOfMemory{*why};
}

void WorkerEvaluator::prepare(const Problem& problem) {
  if (worker_ && prepared_ == problem) return;
  Outcome outcome = ask("prepare", problem, {}, kPatientSeconds);
  // A kernel that was being compiled ahead may be to blame. A fresh worker has none.
  if (outcome.status == Status::crashed) outcome = ask("prepare", problem, {}, kPatientSeconds);
  if (outcome.status == Status::no_memory) throw OutOfMemory{outcome.reason};
  if (!outcome.ok()) throw DeviceError{"the inputs and the reference could not be made: " + outcome.reason};
  prepared_ = problem;
}

Outcome WorkerEvaluator::evaluate(const Trial& trial) {
  prepare(trial.problem);
  return ask("evaluate", trial.problem, to_json(trial),
             trial.stage == Stage::floor ? kPatientSeconds : timeout());
}

bool WorkerEvaluator::would_repeat(const Outcome& outcome) const {
  if (outcome.status == Status::hung) return outcome.reason == hang(timeout()).reason;
  return Evaluator::would_repeat(outcome);
}

}  // namespace ft
