#include "device/cpu/huge_pages.hpp"

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace ft {

void prefer_huge_pages(void* memory, std::int64_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  // From this size on, glibc gives each block a mapping of its own, so the advice ends with the block.
  constexpr std::int64_t kLeastBytes = 32 << 20;
  if (bytes < kLeastBytes) return;
  auto room = static_cast<std::size_t>(bytes);
  std::align(kHugePage, kHugePage, memory, room);
  unsigned char resident = 0;
  if (mincore(memory, 1, &resident) == 0 && (resident & 1) == 0)
    madvise(memory, room / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace ft
