// A large output that was just allocated costs more in page faults than in arithmetic.
#pragma once

#include <cstdint>

namespace ft {

// For memory that is about to be written whole. Where it is large and not yet backed by pages, asks the
// system for huge ones; the system's own setting has the last word.
void prefer_huge_pages(void* memory, std::int64_t bytes);

}  // namespace ft
