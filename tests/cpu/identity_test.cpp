// Tables from a CPU whose architecture names no instruction set, or another one.

#include <gmock/gmock.h>

#include "device/cpu/cpu_device.hpp"
#include "operators/builtin.hpp"
#include "selector/lookup.hpp"
#include "tests/support/families.hpp"

namespace ft {
namespace {

TEST(CpuIdentity, AnEntryFromAnotherInstructionSetIsUsedButNotChecked) {
  const Catalog& catalog = test_catalog();
  const Problem problem = problem_from("'op':'upfirdn2d','shape':[1,2,40,90],'filter_shape':[4,4]");
  const DeviceInfo cpu = CpuDevice{1}.info();
  const TableEntry entry{
      .problem = problem,
      .config = catalog.default_config(problem, cpu),
      .fingerprint = catalog.fingerprint(catalog.default_config(problem, cpu), problem, cpu)};
  const auto choose = [&](const std::string& architecture) {
    DeviceIdentity tuned_on = cpu.identity;
    tuned_on.architecture = architecture;
    const Table table = parse_table(to_text({{{tuned_on, {entry}}}}), "table", builtin_operators());
    const Choice choice =
        Lookup{catalog, table, [](const std::string& text) { FAIL() << text; }}.choose(problem, cpu, false);
    return std::pair{choice.match, choice.checked};
  };
  EXPECT_EQ(choose(cpu.identity.architecture), std::pair(Match::exact, true));
  EXPECT_EQ(choose("x86_64"), std::pair(Match::other_device, false));
  EXPECT_EQ(choose("riscv64-baseline"), std::pair(Match::other_device, false));
}

}  // namespace
}  // namespace ft
