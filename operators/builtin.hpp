// The operators of this release.
#pragma once

#include "core/operator.hpp"

namespace ft {

const Operators& builtin_operators();

}  // namespace ft
