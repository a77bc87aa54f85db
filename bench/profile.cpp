#include "bench/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <chrono>

#include "core/text.hpp"
#include "device/range.hpp"

namespace ft {
namespace {

void warm_up(Device& device, const Timer& timer, const Plan& plan, void* workspace) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds{20};
  for (int call = 0; call == 0 || Clock::now() < end; ++call) {
    timer.run(plan, call, workspace);
    device.synchronize();
  }
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view{"-_./:=,@+"}.find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return word;
  return "'" + join(split(word, '\''), R"('\'')") + "'";
}

}  // namespace

std::string profile(const BenchTarget& target, const BenchJob& job, int launches) {
  const Problem& problem = job.workload.problem;
  const Checker checker{target.device, target.references, problem, {}, Timer::bytes_for(problem)};
  const Timer timer{target.device, checker};
  const auto plan = target.plan(problem, job.config);
  const Buffer workspace = timer.workspace_for(*plan);
  warm_up(target.device, timer, plan->bare(), workspace.get());

  const Range range{job.workload.name};
  for (int call = 0; call < launches; ++call) timer.run(*plan, call, workspace.get());
  target.device.synchronize();
  return plan->config;
}

// "DOMAIN@NAME/" is a push/pop range anywhere on the stack.
std::string ncu_filter(const std::string& workload) {
  std::string escaped;
  for (const char letter : workload) {
    if (std::string_view{"@,[]/*+"}.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return fmt::format("{}@{}/", kRangeDomain, escaped);
}

std::string shell_line(const std::vector<std::string>& words) {
  std::vector<std::string> quoted(words.size());
  std::transform(words.begin(), words.end(), quoted.begin(), shell_word);
  return join(quoted, " ");
}

}  // namespace ft
