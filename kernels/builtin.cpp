// The operators that have kernels. OPERATOR/families.cpp lists the families of each.

#include "kernels/catalog.hpp"

namespace ft {

std::vector<Family> upfirdn2d_families();
std::vector<Family> interpolate_families();
std::vector<Family> filtered_snake_families();
std::vector<Family> filtered_lrelu_families();
std::vector<Family> bias_act_families();
std::vector<Family> resize_image_families();

std::vector<Family> builtin_families() {
  std::vector<Family> all;
  for (const auto families_of_operator : {
           upfirdn2d_families,
           interpolate_families,
           filtered_snake_families,
           filtered_lrelu_families,
           bias_act_families,
           resize_image_families,
       }) {
    for (Family& family : families_of_operator()) all.push_back(std::move(family));
  }
  return all;
}

Sources builtin_sources() {
  Sources sources;
  sources.add(embedded_kernels());
  return sources;
}

}  // namespace ft
