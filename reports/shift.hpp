// How far one sample lies above another, by ranks: no shape of noise is assumed, and outliers count little.
#pragma once

#include <vector>

namespace ft {

struct Shift {
  double estimate = 0;  // the median of all differences (Hodges and Lehmann)
  // The shifts that a two-sided Mann-Whitney test would not reject. So the test finds a difference just
  // where this interval leaves out 0.
  double low = 0;
  double high = 0;
  // False where the samples are too few for any order of them to be significant. The interval then runs
  // from the least difference to the greatest.
  bool enough = false;
};

// Of `after` over `before`, neither of them empty, at the significance level `alpha`.
Shift shift_between(std::vector<double> before, std::vector<double> after, double alpha);

}  // namespace ft
