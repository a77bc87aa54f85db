#include "device/recipe.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace ft {

std::string GpuKernel::source() const {
  std::string text = fmt::format("#define FT_KERNEL_NAME {}\n", name);
  for (const auto& [constant, value] : constants)
    text += fmt::format("constexpr int {} = {};\n", constant, value);
  return text + fmt::format("#include \"{}\"\n", file);
}

std::string Recipe::digest() const {
  const auto as_text = [](const std::vector<std::byte>& bytes) {
    return std::string_view{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  };
  std::string text = ft::digest(as_text(constants));
  for (const Launch& launch : launches) {
    if (const auto* gpu = std::get_if<GpuCall>(&launch.call)) {
      text += fmt::format("{} {} {} {} {} {} {} {}", gpu->kernel.source(), gpu->grid.x, gpu->grid.y,
                          gpu->grid.z, gpu->block.x, gpu->block.y, gpu->block.z, gpu->shared_bytes);
    } else {
      const auto& cpu = std::get<CpuCall>(launch.call);
      text += fmt::format("{} {}", reinterpret_cast<const void*>(cpu.task), cpu.tasks);
    }
    text += fmt::format(" {} {} {} {} ", static_cast<int>(launch.source), static_cast<int>(launch.weights),
                        static_cast<int>(launch.target), workspace_bytes);
    text += as_text(launch.parameters);
  }
  return ft::digest(text);
}

}  // namespace ft
