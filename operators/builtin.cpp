#include "operators/builtin.hpp"

#include "operators/filtered_snake.hpp"
#include "operators/interpolate.hpp"
#include "operators/upfirdn2d.hpp"

namespace ft {

// Never destroyed, nor is any operator: FIRTUNE_RECORD is written while the process exits.
const Operators& builtin_operators() {
  static const auto& all =
      *new Operators{&upfirdn2d_operator(), &interpolate_operator(), &interpolate_backward_operator(),
                     &filtered_snake_operator(), &filtered_snake_backward_operator()};
  return all;
}

}  // namespace ft
