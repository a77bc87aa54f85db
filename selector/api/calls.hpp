// What the functions of firtune.h share. No exception leaves them.
#pragma once

#include <fmt/format.h>

#include "device/fork.hpp"
#include "selector/api/structs.hpp"
#include "selector/plan_cache.hpp"
#include "selector/recorder.hpp"
#include "selector/selector.hpp"

struct firtune_selector {
  ft::Selector selector;
  ft::PlanCache cache;
  ft::Recorder* recorder = nullptr;  // with FIRTUNE_RECORD
  ft::Warn warn;
  std::atomic<bool> warned_of_gain{false};
};

struct firtune_plan : ft::CachedPlan {};

namespace ft {

inline thread_local std::string last_error;

template <class Work>
firtune_status guarded(Work work) noexcept {
  const auto fail = [](firtune_status status, const std::exception& error) {
    last_error = error.what();
    return status;
  };
  try {
    work();
    return FIRTUNE_OK;
  } catch (const InputError& error) {
    return fail(FIRTUNE_BAD_INPUT, error);
  } catch (const NoDevice& error) {
    return fail(FIRTUNE_NO_DEVICE, error);
  } catch (const OutOfMemory& error) {
    return fail(FIRTUNE_OUT_OF_MEMORY, error);
  } catch (const std::bad_alloc& error) {
    return fail(FIRTUNE_OUT_OF_MEMORY, error);
  } catch (const NotChecked& error) {
    return fail(FIRTUNE_NOT_CHECKED, error);
  } catch (const std::exception& error) {
    return fail(FIRTUNE_FAILED, error);
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer != nullptr) return *pointer;
  throw InputError{{.field = name, .value = "null", .expected = "a pointer", .remedy = "Pass a valid one."}};
}

inline void check_range(const char* field, std::int64_t value, std::int64_t least, std::int64_t most,
                        const char* remedy) {
  if (value >= least && value <= most) return;
  throw InputError{{.field = field,
                    .value = std::to_string(value),
                    .expected = fmt::format("a number from {} to {}", least, most),
                    .remedy = remedy}};
}

// All that decides a plan. Its bytes are the cache's key, so a repeated request builds no Problem.
template <class Op>
struct Request {
  Op op;
  firtune_tensor input;
  firtune_tensor output;
  firtune_plan_options options;
  std::int64_t device;
};

template <class Op>
firtune_status make_plan(firtune_selector* selector, const Op* op, const firtune_tensor* input,
                         const firtune_tensor* output, std::int32_t device,
                         const firtune_plan_options* options, firtune_plan** result) {
  return guarded([&] {
    required(result, "plan") = nullptr;
    const Request<Op> request{
        read_struct(op, "op"), read_struct(input, "input"), read_struct(output, "output"),
        options == nullptr ? firtune_plan_options{} : read_struct(options, "options"), device};
    const std::string_view key{reinterpret_cast<const char*>(&request), sizeof request};
    CachedPlan cached = required(selector, "selector").cache.find(key);
    if (!cached.plan) {
      check_range("device", device, FIRTUNE_CPU, 65535, "Use FIRTUNE_CPU, or the number of a CUDA device.");
      check_range("threads", request.options.threads, 0, 4096, "Use 0 for as many as the process may run.");
      const NoFork no_fork;
      Problem problem = problem_of(request.op, request.input);
      set_output(problem, request.output);
      cached.plan =
          selector->selector.plan(problem, device,
                                  {.threads = static_cast<int>(request.options.threads),
                                   .strict = request.options.strict != 0,
                                   .allow_nondeterministic = request.options.allow_nondeterministic != 0});
      if (selector->recorder != nullptr) cached.runs = &selector->recorder->count_for(problem);
      selector->cache.insert(key, cached);
    }
    if (selector->recorder != nullptr) selector->recorder->write_if_due(selector->warn);
    *result = new firtune_plan{std::move(cached)};
  });
}

}  // namespace ft
