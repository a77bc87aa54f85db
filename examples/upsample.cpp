// Doubles a batch of images with StyleGAN's 4x4 filter, on the CPU, with the kernel that a table names.
// It links libfirtune alone.
//
//   upsample [TABLE]

#include <firtune/firtune.hpp>

#include <cstddef>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  firtune::SelectorOptions options;
  if (argc > 1) options.table_path = argv[1];
  const firtune::Selector selector{options};

  firtune::Upfirdn2d op;
  op.filter_shape = {4, 4};
  op.up = {2, 2};
  op.padding = {2, 1, 2, 1};
  op.gain = 4;
  const auto problem =
      firtune::Problem::upfirdn2d(op, firtune::Tensor::dense(firtune::DType::float32, {4, 3, 512, 512}));
  const firtune::Plan plan = selector.plan(problem, firtune::Device::cpu());

  std::vector<float> filter;
  for (const float y : {1.F, 3.F, 3.F, 1.F}) {
    for (const float x : {1.F, 3.F, 3.F, 1.F}) filter.push_back(y * x / 64);
  }
  const std::vector<float> input(problem.input().elements(), 0.5F);
  std::vector<float> output(problem.output().elements());
  std::vector<std::byte> workspace(plan.workspace_bytes());
  plan.run({input.data(), filter.data(), output.data(), workspace.data()});

  const firtune::Shape sizes = problem.output().sizes;
  std::cout << "ran " << plan.config()
            << (plan.match() == firtune::Match::default_rule ? ", the default" : ", from " + plan.table())
            << "\nthe output is " << sizes[2] << " by " << sizes[3] << ", and " << output[5 * sizes[3] + 5]
            << " away from the edges\n";
} catch (const firtune::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
