// Plans among whatever else a program does with CUDA.

#include "device/cuda/context.hpp"

#include <gmock/gmock.h>
#include <firtune/firtune.hpp>

#include <atomic>
#include <thread>

#include "tests/support/child.hpp"
#include "tests/support/gpu.hpp"

namespace ft {
namespace {

// What the tests need of the driver, and firtune does not.
struct MoreCuda {
  const Library library{"libcuda.so.1"};

  FT_IMPORT(cuDevicePrimaryCtxReset);
  FT_IMPORT(cuCtxSynchronize);
  FT_IMPORT(cuLaunchHostFunc);
  FT_IMPORT(cuMemsetD32Async);
  FT_IMPORT(cuMemcpyDtoH);
  FT_IMPORT(cuMemGetAddressRange);
  FT_IMPORT(cuGraphGetNodes);
  FT_IMPORT(cuGraphKernelNodeGetParams);
};

void must(CUresult result, int line = __builtin_LINE()) {
  check(result, ("the test's own call on line " + std::to_string(line)).c_str());
}

// Doubles an image of threes. Its kernel reads weights.
struct Doubling {
  explicit Doubling(const firtune::Selector& selector, std::int64_t side = 40)
      : pixels{side * side},
        plan{selector.plan(firtune::Problem::interpolate(
                               {.mode = firtune::Mode::bilinear, .scale_factor = {2, 2}},
                               firtune::Tensor::dense(firtune::DType::float32, {1, 1, side, side})),
                           firtune::Device::cuda())} {}

  void allocate() {
    const InContext in{Context::of(0).handle()};
    memory = Context::of(0).allocate(5 * pixels * 4);
    must(cuda.cuMemsetD32Async(device_address(memory.get()), 0, 5 * pixels, nullptr));
    must(cuda.cuCtxSynchronize());
  }

  void fill(CUstream stream) const {
    must(cuda.cuMemsetD32Async(device_address(memory.get()), std::bit_cast<unsigned>(3.F), pixels, stream));
  }

  void run(CUstream stream) const {
    plan.run({.input = memory.get(), .output = memory.get() + 4 * pixels, .stream = stream});
  }

  [[nodiscard]] bool is_right() const {
    const InContext in{Context::of(0).handle()};
    std::vector<float> output(4 * pixels);
    must(cuda.cuCtxSynchronize());
    must(cuda.cuMemcpyDtoH(output.data(), device_address(memory.get() + 4 * pixels), 4 * output.size()));
    return output == std::vector<float>(output.size(), 3);
  }

  [[nodiscard]] bool runs_right() {
    allocate();
    const InContext in{Context::of(0).handle()};
    fill(nullptr);
    run(nullptr);
    return is_right();
  }

  MoreCuda cuda;
  std::int64_t pixels;
  firtune::Plan plan;
  Buffer memory;
};

// Holds up a stream until the end of the scope, and for two seconds at most.
class Stall {
 public:
  explicit Stall(CUstream stream) : stream_{stream} {
    const auto wait = [](void* over) {
      for (int i = 0; i < 2000 && !*static_cast<std::atomic<bool>*>(over); ++i)
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    };
    must(MoreCuda{}.cuLaunchHostFunc(stream, wait, &over_));
  }
  ~Stall() {
    over_ = true;
    driver().cuStreamSynchronize(stream_);
  }

 private:
  CUstream stream_;
  std::atomic<bool> over_{false};
};

CUgraph captured(CUstream stream, const std::function<void()>& work) {
  must(driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  work();
  CUgraph graph = nullptr;
  must(driver().cuStreamEndCapture(stream, &graph));
  return graph;
}

bool says_forked(const std::function<void()>& work) try {
  work();
  return false;
} catch (const firtune::Error& error) {
  return error.status() == FIRTUNE_NO_DEVICE && std::string{error.what()}.find("forked") != std::string::npos;
}

class GpuContexts : public Gpu {
 protected:
  GpuContexts() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }  // in a process of its own
};

TEST_F(GpuContexts, SelectorsShareTheirKernelsAndWeights) {
  const InContext in{Context::of(0).handle()};
  CUstream stream = Context::of(0).new_stream();
  const auto function_and_weights = [&] {
    Doubling doubling{firtune::Selector{}};
    doubling.allocate();
    CUgraphNode node = nullptr;
    std::size_t count = 1;
    must(doubling.cuda.cuGraphGetNodes(captured(stream, [&] { doubling.run(stream); }), &node, &count));
    CUDA_KERNEL_NODE_PARAMS launch{};
    must(doubling.cuda.cuGraphKernelNodeGetParams(node, &launch));
    return std::pair{launch.func, *static_cast<void**>(launch.kernelParams[1])};
  };
  const auto first = function_and_weights();
  EXPECT_NE(first.second, nullptr);
  EXPECT_EQ(function_and_weights(), first);
}

TEST_F(GpuContexts, PlansAndSelectorsOutliveAReset) {
  const auto across_resets = [] {
    const firtune::Selector selector;
    Doubling old{selector};
    bool right = old.runs_right();
    must(old.cuda.cuDevicePrimaryCtxReset(0));
    right &= old.runs_right() && Doubling{selector}.runs_right();
    must(old.cuda.cuDevicePrimaryCtxReset(0));
    // This time firtune is the first to come back to the GPU.
    right &= Doubling{selector, 48}.runs_right() && old.runs_right();
    if (const Library runtime{"libcudart.so.13"}) {
      runtime.function<int(void*)>("cudaFree")(nullptr);
      right &= runtime.function<int()>("cudaDeviceReset")() == 0;
      right &= Doubling{selector, 56}.runs_right() && old.runs_right();
    }
    std::_Exit(right ? 0 : 1);
  };
  EXPECT_EXIT(across_resets(), testing::ExitedWithCode(0), "");
}

TEST_F(GpuContexts, AChildIsToldThatItWasForkedAndKeepsTheCpu) {
  auto selector = std::make_unique<firtune::Selector>();
  auto doubling = std::make_unique<Doubling>(*selector);
  ASSERT_TRUE(doubling->runs_right());
  EXPECT_TRUE(holds_in_child([&] {
    const bool told = says_forked([&] { doubling->run(nullptr); }) && says_forked([&] {
                        Doubling{*selector, 48};
                      }) &&
                      says_forked([] { Doubling{firtune::Selector{}}; });
    const auto input = firtune::Tensor::dense(firtune::DType::float32, {0, 1, 1, 1});
    selector->plan(firtune::Problem::upfirdn2d({}, input), firtune::Device::cpu()).run({});
    const Buffer of_the_parent = doubling->memory;
    new Buffer{of_the_parent};  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the child cannot free it
    doubling.reset();
    selector.reset();
    return told;
  }));
  EXPECT_TRUE(doubling->runs_right());
}

TEST_F(GpuContexts, SoIsTheChildOfAProgramThatStartedCudaItself) {
  // This program's own copy of firtune's code has started it, and libfirtune has not.
  const auto told = [] { return says_forked([] { Doubling{firtune::Selector{}}; }); };
  EXPECT_EXIT(std::_Exit(holds_in_child(told) ? 0 : 1), testing::ExitedWithCode(0), "");
}

// Of weights that are too large to be kept for good.
class GpuDroppedConstants : public Gpu {
 protected:
  void SetUp() override {
    Gpu::SetUp();
    if (IsSkipped()) return;
    in.emplace(Context::of(0).handle());
    stream = Context::of(0).new_stream();
    store = new WeightStore{Context::of(0), Context::of(0).new_stream()};  // graphs may outlive the test
    weights = store->upload(std::vector<std::byte>(kBytes));
    address = device_address(weights->address());
  }

  // Lets go of them, and gives the store its chance.
  bool are_freed() {
    weights.reset();
    std::ignore = store->upload(std::vector<std::byte>(1));
    std::size_t size = 0;
    return MoreCuda{}.cuMemGetAddressRange(nullptr, &size, address) != CUDA_SUCCESS || size != kBytes;
  }

  static constexpr std::size_t kBytes = WeightStore::kKeptBytes + (2 << 20);
  std::optional<InContext> in;
  CUstream stream = nullptr;
  WeightStore* store = nullptr;
  std::shared_ptr<Weights> weights;
  CUdeviceptr address = 0;
};

TEST_F(GpuDroppedConstants, StayUntilTheirLaunchesOnEveryStreamHaveEnded) {
  std::ignore = store->upload(std::vector<std::byte>(1));
  {
    const Stall stall{stream};
    Weights::note_launch(weights, stream);
    for (CUstream other : {CUstream{}, CU_STREAM_PER_THREAD}) Weights::note_launch(weights, other);
    EXPECT_FALSE(are_freed());
  }
  must(MoreCuda{}.cuCtxSynchronize());
  EXPECT_TRUE(are_freed());
}

TEST_F(GpuDroppedConstants, StayWhileAGraphHasThem) {
  CUgraph graph = captured(stream, [&] { Weights::note_launch(weights, stream); });
  EXPECT_FALSE(are_freed());
  must(driver().cuGraphDestroy(graph));
  for (int i = 0; i < 1000 && !are_freed(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds{10});
  EXPECT_TRUE(are_freed());
}

TEST_F(GpuDroppedConstants, AreFreedWithoutHarmToACapture) {
  Weights::note_launch(weights, stream);
  must(driver().cuStreamSynchronize(stream));
  EXPECT_NE(captured(stream, [&] { EXPECT_TRUE(are_freed()); }), nullptr);
}

#if CUDA_VERSION >= 12040
// On a few of the multiprocessors.
CUcontext new_green_context() {
  const Library library{"libcuda.so.1"};
  FT_IMPORT(cuDeviceGetDevResource);
  FT_IMPORT(cuDevSmResourceSplitByCount);
  FT_IMPORT(cuDevResourceGenerateDesc);
  FT_IMPORT(cuGreenCtxCreate);
  FT_IMPORT(cuCtxFromGreenCtx);
  CUdevResource all{};
  CUdevResource few{};
  unsigned groups = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  must(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  must(cuDevSmResourceSplitByCount(&few, &groups, &all, nullptr, 0, 8));
  must(cuDevResourceGenerateDesc(&description, &few, 1));
  must(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  must(cuCtxFromGreenCtx(&context, green));
  return context;
}

TEST_F(GpuContexts, ALaunchStaysInAGreenContext) {
  if (driver().green_context_of == nullptr) GTEST_SKIP() << "needs a driver for CUDA 12.4";
  std::ignore = Context::of(0);
  const InContext in{new_green_context()};
  const firtune::Selector selector;
  Doubling doubling{selector};
  CUstream own = nullptr;
  must(driver().cuStreamCreate(&own, CU_STREAM_NON_BLOCKING));
  for (CUstream stream : {CUstream{}, CU_STREAM_PER_THREAD, own}) {
    // A driver need not give a green context a default stream for each thread.
    if (stream == CU_STREAM_PER_THREAD && driver().cuStreamSynchronize(stream) == CUDA_ERROR_INVALID_HANDLE)
      continue;
    doubling.allocate();
    {
      const Stall stall{stream};
      doubling.fill(stream);
      doubling.run(stream);
      std::this_thread::sleep_for(
          std::chrono::milliseconds{50});  // for a launch elsewhere to overtake the fill
    }
    EXPECT_TRUE(doubling.is_right()) << stream;
  }
}

TEST_F(GpuDroppedConstants, StayUntilALaunchInAGreenContextHasEnded) {
  if (driver().green_context_of == nullptr) GTEST_SKIP() << "needs a driver for CUDA 12.4";
  std::ignore = store->upload(std::vector<std::byte>(1));
  {
    const InContext green{new_green_context()};
    const Stall stall{nullptr};
    Weights::note_launch(weights, nullptr);
    EXPECT_FALSE(are_freed());
  }
  EXPECT_TRUE(are_freed());
}
#endif

}  // namespace
}  // namespace ft
