#include "selector/builtin_table.hpp"

#include <span>

#include "core/embedded.hpp"

namespace ft {

std::span<const EmbeddedFile> embedded_tables();

const Table& builtin_table() {
  static const Table table = [] {
    Table all;
    for (const auto& [path, text] : embedded_tables()) {
      for (DeviceTable& section : parse_table(text, std::string{path}).devices)
        all.devices.push_back(std::move(section));
    }
    return all;
  }();
  return table;
}

}  // namespace ft
