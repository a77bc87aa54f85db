// The functions of firtune.h. No exception leaves them.

#include <firtune/firtune.h>
#include <fmt/core.h>

#include <cstdio>

#include "selector/api/structs.hpp"
#include "selector/plan_cache.hpp"
#include "selector/selector.hpp"

struct firtune_selector {
  ft::Selector selector;
  ft::PlanCache cache;
};

struct firtune_plan {
  std::shared_ptr<const ft::SelectedPlan> plan;
};

namespace ft {
namespace {

thread_local std::string last_error;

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

void check_range(const char* field, std::int64_t value, std::int64_t least, std::int64_t most,
                 const char* remedy) {
  if (value >= least && value <= most) return;
  throw InputError{{.field = field,
                    .value = std::to_string(value),
                    .expected = fmt::format("a number from {} to {}", least, most),
                    .remedy = remedy}};
}

const Catalog& builtin_catalog() {
  static const auto& catalog = *new Catalog{builtin_families(), builtin_sources()};
  return catalog;
}

Table table_from(const firtune_selector_options& options) {
  if (options.table_path != nullptr && options.table_text != nullptr) {
    throw InputError{{.field = "table_text",
                      .value = "given beside table_path",
                      .expected = "one of the two",
                      .remedy = "Set the other to NULL."}};
  }
  if (options.table_text != nullptr) return parse_table(options.table_text, "table_text");
  if (options.table_path != nullptr) return load_table(options.table_path);
  return load_table(options.ignore_environment != 0 ? "" : environment("FIRTUNE_TABLE"));
}

DeviceOptions device_options_from(const firtune_selector_options& options) {
  DeviceOptions result{.cache_dir = options.cache_dir == nullptr ? "" : options.cache_dir};
  result.warn = [log = options.log, context = options.log_context](const std::string& message) {
    if (log != nullptr) return log(context, message.c_str());
    std::fprintf(stderr, "firtune: %s\n", message.c_str());
  };
  if (options.ignore_environment == 0) result.read_environment();
  return result;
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

Problem problem_of(const firtune_upfirdn2d& op, const firtune_tensor& input) {
  return problem_from_c(from_c(op), input.sizes, input);
}

template <class Op>
firtune_status describe_output(const Op* op, const firtune_tensor* input, firtune_tensor* output) {
  return guarded([&] {
    write_struct(to_c(problem_of(read_struct(op, "op"), read_struct(input, "input")).output), output,
                 "output");
  });
}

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
    std::shared_ptr<const SelectedPlan> plan = required(selector, "selector").cache.find(key);
    if (!plan) {
      check_range("device", device, FIRTUNE_CPU, 65535, "Use FIRTUNE_CPU, or the number of a CUDA device.");
      check_range("threads", request.options.threads, 0, 4096, "Use 0 for as many as the process may run.");
      Problem problem = problem_of(request.op, request.input);
      set_output(problem, request.output);
      plan = selector->selector.plan(problem, device,
                                     {.threads = static_cast<int>(request.options.threads),
                                      .strict = request.options.strict != 0,
                                      .allow_nondeterministic = request.options.allow_nondeterministic != 0});
      selector->cache.insert(key, plan);
    }
    *result = new firtune_plan{std::move(plan)};
  });
}

}  // namespace
}  // namespace ft

using namespace ft;  // NOLINT(google-build-using-namespace): these must stand outside it

const char* firtune_version() { return FIRTUNE_VERSION; }

const char* firtune_last_error() { return last_error.c_str(); }

firtune_status firtune_selector_create(const firtune_selector_options* options, firtune_selector** selector) {
  return guarded([&] {
    required(selector, "selector") = nullptr;
    const auto given = options == nullptr ? firtune_selector_options{} : read_struct(options, "options");
    check_range("plan_cache_bytes", given.plan_cache_bytes, 0, INT64_MAX, "Use 0 for the default, 64 MiB.");
    *selector =
        new firtune_selector{{builtin_catalog(), table_from(given), device_options_from(given)},
                             PlanCache{given.plan_cache_bytes == 0 ? 64 << 20 : given.plan_cache_bytes}};
  });
}

void firtune_selector_destroy(firtune_selector* selector) { delete selector; }

firtune_status firtune_upfirdn2d_output(const firtune_upfirdn2d* op, const firtune_tensor* input,
                                        firtune_tensor* output) {
  return describe_output(op, input, output);
}

firtune_status firtune_upfirdn2d_adjoint(const firtune_upfirdn2d* op, const firtune_tensor* input,
                                         firtune_upfirdn2d* adjoint) {
  return guarded([&] {
    firtune_upfirdn2d c = read_struct(op, "op");
    const Problem problem = problem_of(c, read_struct(input, "input"));
    const Upfirdn2d back = problem.as<Upfirdn2d>().adjoint(problem.shape());
    std::swap(c.up, c.down);
    std::copy_n(Shape{back.x.before, back.x.after, back.y.before, back.y.after}.begin(), 4, c.padding);
    c.flip_filter = back.flip_filter ? 1 : 0;
    write_struct(c, adjoint, "adjoint");
  });
}

firtune_status firtune_plan_upfirdn2d(firtune_selector* selector, const firtune_upfirdn2d* op,
                                      const firtune_tensor* input, const firtune_tensor* output,
                                      int32_t device, const firtune_plan_options* options,
                                      firtune_plan** plan) {
  return make_plan(selector, op, input, output, device, options, plan);
}

firtune_status firtune_plan_describe(const firtune_plan* plan, firtune_plan_info* info) {
  return guarded([&] {
    const SelectedPlan& selected = *required(plan, "plan").plan;
    write_struct({.workspace_bytes = selected.workspace_bytes(),
                  .config = selected.config.c_str(),
                  .match = static_cast<std::int32_t>(selected.match),
                  .checked = selected.checked ? 1 : 0},
                 info, "info");
  });
}

firtune_status firtune_plan_run(const firtune_plan* plan, const firtune_run_arguments* arguments) {
  return guarded([&] {
    const firtune_run_arguments a = read_struct(arguments, "arguments");
    required(plan, "plan").plan->run({a.input, a.filter, a.output, a.workspace, a.stream});
  });
}

void firtune_plan_release(firtune_plan* plan) { delete plan; }
