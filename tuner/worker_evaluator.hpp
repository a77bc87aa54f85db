// Evaluates in a worker process, under a watchdog. Whatever a candidate does to that process is its outcome,
// and the next trial gets a fresh one. This process opens no device and runs no compiler.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "formats/json.hpp"
#include "tuner/channel.hpp"
#include "tuner/evaluator.hpp"

namespace ft {

struct WorkerOptions {
  std::vector<std::string> arguments;                    // with which this program calls serve_tuner
  std::optional<double> timeout_seconds;                 // for one trial; by default, what suits the device
  std::function<bool()> overdue = [] { return false; };  // once true, a trial in flight is given up
};

// For the thread that lives longest: a worker dies with the thread that started it.
class WorkerEvaluator final : public Evaluator {
 public:
  // Throws NoDevice.
  explicit WorkerEvaluator(WorkerOptions options);

  [[nodiscard]] const DeviceInfo& device() const { return device_; }

  void expect(const std::vector<Trial>& trials) override;
  void admit(const Problem& problem) const override;
  Outcome evaluate(const Trial& trial) override;
  [[nodiscard]] bool would_repeat(const Outcome& outcome) const override;

 private:
  DeviceInfo start();
  void prepare(const Problem& problem);
  Outcome ask(const char* verb, const Problem& problem, OrderedJson request, double seconds);
  [[nodiscard]] double timeout() const;

  WorkerOptions options_;
  std::optional<Child> worker_;
  std::optional<Problem> prepared_;
  std::int64_t free_bytes_ = 0;  // the most that a fresh worker has found
  DeviceInfo device_;
};

}  // namespace ft
