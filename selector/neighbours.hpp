// The nearest of many points, without a look at each: a k-d tree.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace ft {

double squared_distance(const std::vector<double>& a, const std::vector<double>& b);

class Neighbours {
 public:
  struct Point {
    std::vector<double> features;  // as many for each point
    std::size_t id;
  };
  using Found = std::optional<std::pair<double, std::size_t>>;  // a squared distance and an id
  using Accept = std::function<bool(std::size_t id)>;

  explicit Neighbours(std::vector<Point> points);

  // Among the points that `accept` takes. Of two that are equally near, the one with the lower id.
  [[nodiscard]] Found nearest(const std::vector<double>& features, const Accept& accept) const;

 private:
  // The middle point of a range is the node for that range, and parts the rest along one axis.
  struct Node {
    std::vector<double> low;  // the corners of the range's box
    std::vector<double> high;
    std::size_t axis = 0;
  };

  void build(std::size_t begin, std::size_t end);
  void visit(std::size_t begin, std::size_t end, const std::vector<double>& features, const Accept& accept,
             Found& found) const;

  std::vector<Point> points_;
  std::vector<Node> nodes_;
};

}  // namespace ft
