// The launch of TensorFlow's op, as TensorFlow makes it: on a stream of its own, from a thread of its pool.

#include <gmock/gmock.h>

#include <future>

#include "bindings/tensorflow/launch.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/values.hpp"

namespace ft {
namespace {

namespace op = firtune::tensorflow;

class TensorFlowLaunch : public OnEachDevice {
 protected:
  // Doubles the width of [1, 2, 2, 2] with the filter [1, 10]. The input starts `skip` elements into its
  // memory.
  void expect_a_doubling(firtune::DType given, DType dtype, int skip) {
    std::vector<double> values(skip);
    values.insert(values.end(), {1, 2, 3, 4, 5, 6, 7, 8});
    const Buffer input = upload(encode(dtype, values));
    const Buffer filter = upload(encode(DType::float32, {1, 10}));
    const std::vector<std::byte> expected =
        encode(dtype, {1, 2, 10, 20, 3, 4, 30, 40, 5, 6, 50, 60, 7, 8, 70, 80});
    const Buffer output = upload(std::vector<std::byte>(expected.size()));
    Buffer workspace;
    op::Sizes sizes{};
    std::async(std::launch::async, [&] {
      op::launch(
          selector_, {.filter_shape = {1, 2}, .up = {2, 1}, .padding = {1, 0, 0, 0}},
          {given, {1, 2, 2, 2}, input.get() + skip * size_of(dtype)}, filter.get(),
          {on_gpu() ? firtune::Device::cuda(0) : firtune::Device::cpu(), device().stream(), {}},
          [&](const op::Sizes& asked) {
            sizes = asked;
            return output.get();
          },
          [&](std::int64_t bytes) { return (workspace = device().allocate(bytes)).get(); });
    }).get();
    std::vector<std::byte> found(expected.size());
    device().download(found.data(), output.get(), std::ssize(found));
    EXPECT_THAT(sizes, testing::ElementsAre(1, 2, 4, 2));
    EXPECT_EQ(found, expected);
  }

 private:
  Buffer upload(const std::vector<std::byte>& bytes) {
    Buffer buffer = device().allocate(std::ssize(bytes));
    device().upload(buffer.get(), bytes.data(), std::ssize(bytes));
    return buffer;
  }

  firtune::Selector selector_{{.ignore_environment = true}};
};
FT_ON_EACH_DEVICE(TensorFlowLaunch);

TEST_P(TensorFlowLaunch, FiltersChannelsLastInBothTypes) {
  expect_a_doubling(firtune::DType::float32, DType::float32, 0);
  expect_a_doubling(firtune::DType::float16, DType::float16, 0);
}

TEST_P(TensorFlowLaunch, TakesASliceThatIsNotAligned) {
  expect_a_doubling(firtune::DType::float32, DType::float32, 1);
  expect_a_doubling(firtune::DType::float16, DType::float16, 3);
}

}  // namespace
}  // namespace ft
