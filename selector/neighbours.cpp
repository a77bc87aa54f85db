#include "selector/neighbours.hpp"

#include <algorithm>

namespace ft {

double squared_distance(const std::vector<double>& a, const std::vector<double>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

Neighbours::Neighbours(std::vector<Point> points) : points_{std::move(points)}, nodes_(points_.size()) {
  build(0, points_.size());
}

void Neighbours::build(std::size_t begin, std::size_t end) {
  if (begin == end) return;
  const std::size_t middle = (begin + end) / 2;
  Node& node = nodes_[middle];
  node.low = node.high = points_[begin].features;
  for (std::size_t axis = 0; axis < node.low.size(); ++axis) {
    for (std::size_t i = begin; i < end; ++i) {
      node.low[axis] = std::min(node.low[axis], points_[i].features[axis]);
      node.high[axis] = std::max(node.high[axis], points_[i].features[axis]);
    }
    if (node.high[axis] - node.low[axis] > node.high[node.axis] - node.low[node.axis]) node.axis = axis;
  }
  std::nth_element(
      points_.begin() + begin, points_.begin() + middle, points_.begin() + end,
      [&](const Point& a, const Point& b) { return a.features[node.axis] < b.features[node.axis]; });
  build(begin, middle);
  build(middle + 1, end);
}

Neighbours::Found Neighbours::nearest(const std::vector<double>& features, const Accept& accept) const {
  Found found;
  visit(0, points_.size(), features, accept, found);
  return found;
}

void Neighbours::visit(std::size_t begin, std::size_t end, const std::vector<double>& features,
                       const Accept& accept, Found& found) const {
  if (begin == end) return;
  const std::size_t middle = (begin + end) / 2;
  const Node& node = nodes_[middle];
  double to_box = 0;
  for (std::size_t axis = 0; axis < features.size(); ++axis) {
    const double gap = std::clamp(features[axis], node.low[axis], node.high[axis]) - features[axis];
    to_box += gap * gap;
  }
  if (found && to_box > found->first) return;

  const Point& point = points_[middle];
  const bool below = features[node.axis] < point.features[node.axis];
  visit(below ? begin : middle + 1, below ? middle : end, features, accept, found);
  const std::pair here{squared_distance(point.features, features), point.id};
  if ((!found || here < *found) && accept(point.id)) found = here;
  visit(below ? middle + 1 : begin, below ? end : middle, features, accept, found);
}

}  // namespace ft
