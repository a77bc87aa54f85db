// Plans and runs on the CPU from many threads, through the C API: firtune_threads CALLS [fork|only-child]
//
// Each of four threads makes CALLS runs on random crops. With `fork`, a child then does the same again; with
// `only-child`, the parent makes none. The plan cache is small, so that plans are evicted while others hold
// them.

#include <firtune/firtune.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

namespace {

void require(bool holds) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", firtune_last_error());
  std::_Exit(1);
}

void run_crops(firtune_selector* selector, int calls, int seed) {
  std::mt19937 random(seed);
  const std::vector<float> x(64 * 64, 3);
  for (int call = 0; call < calls; call += 2) {
    const std::int64_t height = call % 4 == 0 ? 32 : 16 + random() % 48;
    const std::int64_t width = call % 4 == 0 ? 32 : 16 + random() % 48;
    const firtune_upfirdn2d op{.struct_size = sizeof op, .up = {1, 1}, .down = {1, 1}, .gain = 2};
    const firtune_tensor tensor{sizeof tensor, FIRTUNE_FLOAT32, 16, {1, 1, height, width}, {0, 0, width, 1}};
    const firtune_plan_options options{.struct_size = sizeof options, .threads = 1};
    firtune_plan* plan = nullptr;
    require(firtune_plan_upfirdn2d(selector, &op, &tensor, &tensor, FIRTUNE_CPU, &options, &plan) ==
            FIRTUNE_OK);
    std::vector<float> y(height * width);
    const firtune_run_arguments arguments{
        .struct_size = sizeof arguments, .input = x.data(), .output = y.data()};
    for (int i = 0; i < 2; ++i) require(firtune_plan_run(plan, &arguments) == FIRTUNE_OK && y.back() == 6);
    firtune_plan_release(plan);
  }
}

firtune_selector* new_selector() {
  const firtune_selector_options options{.struct_size = sizeof options, .plan_cache_bytes = 50'000};
  firtune_selector* selector = nullptr;
  require(firtune_selector_create(&options, &selector) == FIRTUNE_OK);
  return selector;
}

void run_threads(firtune_selector* selector, int calls) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) threads.emplace_back(run_crops, selector, calls, i);
  firtune_selector_destroy(new_selector());  // writes the record while the threads count
}

}  // namespace

int main(int argc, char** argv) {
  require(argc > 1);
  firtune_selector* selector = new_selector();  // never destroyed, as in many programs
  if (argc == 2 || std::string_view{argv[2]} == "fork") run_threads(selector, std::atoi(argv[1]));
  if (argc == 2) return 0;
  if (fork() == 0) {
    run_threads(selector, std::atoi(argv[1]));
    return 0;
  }
  int status = 1;
  wait(&status);
  return status == 0 ? 0 : 1;
}
