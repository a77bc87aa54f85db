#include "tuner/worker.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <csignal>

#include "formats/records.hpp"
#include "tuner/channel.hpp"
#include "tuner/local_evaluator.hpp"

namespace ft {
namespace {

// If the tuner died before this, the channel is closed, and no candidate can have been asked for.
void live_as_long_as_the_tuner() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "firtune-worker");
  // These reach a whole job. Dying of one before the tuner does would look like the candidate's crash.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(signal, SIG_IGN);
  const rlimit none{};
  ::setrlimit(RLIMIT_CORE, &none);
}

Outcome answer(const Fields& request, LocalEvaluator& evaluator) {
  Problem problem;
  request.object("problem", [&](const Fields& fields) { problem = read_problem(fields); });
  const auto trial_of = [&](const Fields& fields) {
    Trial trial = read_trial(fields);
    trial.problem = problem;
    trial.cutoff_us = fields.number("cutoff_us", HUGE_VAL);
    return trial;
  };
  const std::string verb = request.text("do");
  if (verb == "evaluate") return evaluator.evaluate(trial_of(request));
  if (verb == "prepare") {
    evaluator.prepare(problem);
  } else {
    request.each("trials", [&](const Fields& fields) { evaluator.expect({trial_of(fields)}); });
  }
  return {};
}

// After an illegal access, every later call in the process fails too.
bool is_alive(Device& device) {
  return outcome_of([&] {
           device.synchronize();
           return Outcome{};
         })
      .ok();
}

}  // namespace

void serve_tuner(const Catalog& catalog, const std::function<std::unique_ptr<Device>()>& open_device) {
  live_as_long_as_the_tuner();
  const Channel tuner{STDIN_FILENO};
  std::unique_ptr<Device> device;
  try {
    device = open_device();
  } catch (const std::exception& error) {
    return tuner.send(one_line({{"refusal", error.what()}}));
  }
  OrderedJson greeting = to_json(device->info().identity);
  greeting["processors"] = device->info().processors;
  greeting["max_shared_bytes"] = device->info().max_shared_bytes;
  greeting["free_bytes"] = device->free_bytes();
  tuner.send(one_line(greeting));

  LocalEvaluator evaluator{catalog, *device};
  while (const std::optional<std::string> line = tuner.receive(nullptr)) {
    const Json request = parse_json(*line);
    Outcome outcome = outcome_of([&] { return answer(Fields{request}, evaluator); });
    if (outcome.status == Status::failed && !is_alive(*device)) outcome.status = Status::crashed;
    OrderedJson reply;
    write_outcome(outcome, reply);
    tuner.send(one_line(reply));
  }
}

}  // namespace ft
