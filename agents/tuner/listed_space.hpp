#pragma once

#include <map>
#include <span>

#include "agents/tuner/configurations.hpp"
#include "agents/tuner/space.hpp"

namespace warpsmith::agents {

/// The user's configurations, numbered as they are listed.
class ListedSpace : public Space {
 public:
  explicit ListedSpace(std::span<const Configuration> listed);

  [[nodiscard]] const std::vector<Dimension>& dimensions() const override { return dimensions_; }
  [[nodiscard]] const Point& point(std::size_t number) const override { return points_[number]; }

  /// Those that differ in one setting, or in more where the list is too thin for that.
  [[nodiscard]] std::vector<Offer> around(std::size_t number) override;
  [[nodiscard]] std::vector<std::size_t> sample(std::size_t count, Random& random) const override;

 private:
  std::vector<Dimension> dimensions_;
  std::vector<Point> points_;
  std::map<std::size_t, std::vector<Offer>> neighbours_;
};

}  // namespace warpsmith::agents
