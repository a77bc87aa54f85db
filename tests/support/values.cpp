#include "tests/support/values.hpp"

#include "kernels/common/dispatch.hpp"
#include "operators/upfirdn2d.hpp"
#include "tests/support/families.hpp"

namespace ft {

std::vector<Config> family_defaults(const Problem& problem, const DeviceInfo& device,
                                    bool deterministic_only) {
  std::vector<Config> configs;
  for (const Family* family : test_catalog().families(problem, device.identity.kind)) {
    if (family->why_unsupported(problem) || (deterministic_only && !family->deterministic)) continue;
    if (const auto point = family->space(problem, device).default_point())
      configs.push_back({family->name, *point});
  }
  return configs;
}

std::vector<std::byte> encode(DType dtype, const std::vector<double>& values) {
  std::vector<std::byte> bytes(values.size() * size_of(dtype));
  with_element(dtype, [&]<class T>(T) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      reinterpret_cast<T*>(bytes.data())[i] = narrow<T>(static_cast<Accumulator<T>>(values[i]));
    }
  });
  return bytes;
}

std::vector<std::byte> run_on_bytes(Device& device, const Problem& problem, const Config& config,
                                    const std::vector<std::byte>& input, const std::vector<double>& filter) {
  const auto uploaded = [&](const std::vector<std::byte>& bytes) {
    Buffer buffer = device.allocate(std::ssize(bytes));
    device.upload(buffer.get(), bytes.data(), std::ssize(bytes));
    return buffer;
  };
  const auto plan = device.load(test_catalog().lower(config, problem, device.info()));
  std::vector<std::byte> output(problem.output().bytes(), std::byte{0xFF});
  const Buffer source = uploaded(input);
  const Buffer taps = filter.empty() ? nullptr : uploaded(encode(filter_dtype(problem), filter));
  const Buffer target = uploaded(output);
  const Buffer workspace = device.allocate(plan->workspace_bytes());
  plan->run({{source.get(), taps.get()}, {target.get()}, workspace.get(), device.stream()});
  device.download(output.data(), target.get(), std::ssize(output));
  return output;
}

std::vector<double> run_on_values(Device& device, const Problem& problem, const Config& config,
                                  const std::vector<double>& input, const std::vector<double>& filter) {
  const std::vector<std::byte> bytes =
      run_on_bytes(device, problem, config, encode(problem.dtype(), input), filter);
  std::vector<double> values(problem.output().elements());
  with_element(problem.dtype(), [&]<class T>(T) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = widen(reinterpret_cast<const T*>(bytes.data())[i]);
  });
  return values;
}

}  // namespace ft
