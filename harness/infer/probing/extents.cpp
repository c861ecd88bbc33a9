#include "harness/infer/probing/extents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "harness/base/text.hpp"
#include "harness/task/expression.hpp"

namespace warpsmith::infer {
namespace {

using Column = std::vector<double>;  ///< A value for each sighting.

constexpr std::size_t most_shapes = 64;

bool is_close(double a, double b) { return std::abs(a - b) <= 1e-12 * std::abs(a); }

std::vector<std::size_t> line_along(const Sightings& sightings, std::size_t axis) {
  std::vector<std::size_t> line;
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    Axes moved = sightings[0].axes;
    moved[axis] = sightings[i].axes[axis];
    if (moved == sightings[i].axes) line.push_back(i);
  }
  return line;
}

std::vector<std::size_t> axes_that_matter(const Sightings& sightings) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < sightings[0].axes.size(); ++axis) {
    if (depends_on(sightings, axis)) axes.push_back(axis);
  }
  return axes;
}

bool fits(const Shape& shape, const Sightings& sightings) {
  return std::ranges::all_of(sightings, [&](const Sighting& each) { return shape.span(each.axes) == each.elements; });
}

std::string plus(double coefficient, const std::string& name = "") {
  if (coefficient == 0) return "";
  const std::string number = fmt::format("{:.0f}", std::abs(coefficient));
  return (coefficient > 0 ? " + " : " - ") + (name.empty() ? number : number == "1" ? name : number + " * " + name);
}

std::string bracketed(const std::string& text) { return contains(text, " ") ? "(" + text + ")" : text; }

std::string product_of(const std::vector<std::string>& dims) {
  std::vector<std::string> factors(dims.size());
  std::ranges::transform(dims, factors.begin(), bracketed);
  return dims.size() == 1 ? dims[0] : dims.empty() ? "1" : join(factors, " * ");
}

/// Divides the extent by one factor after another, each of which ends its dependence on some axis.
class Factoriser {
 public:
  Factoriser(const Sightings& sightings, bool is_plain) : sightings_(sightings), is_plain_(is_plain) {
    for (std::size_t axis = 0; axis < sightings[0].axes.size(); ++axis) lines_.push_back(line_along(sightings, axis));
  }

  std::vector<Shape> shapes() {
    Column extents;
    for (const Sighting& each : sightings_) extents.push_back(static_cast<double>(each.elements));
    if (std::ranges::min(extents) > 0) divide(extents, {}, {});
    return std::move(found_);
  }

 private:
  using Dims = std::vector<std::string>;

  [[nodiscard]] double size(std::size_t sighting, std::size_t axis) const {
    return static_cast<double>(sightings_[sighting].axes[axis].value);
  }
  [[nodiscard]] const std::string& name(std::size_t axis) const { return sightings_[0].axes[axis].name; }

  [[nodiscard]] bool is_level(const Column& rest, std::size_t axis) const {
    return std::ranges::all_of(lines_[axis], [&](std::size_t i) { return is_close(rest[i], rest[0]); });
  }

  void divide(const Column& rest, const Dims& dims, const Dims& divisors) {
    std::size_t axis = 0;
    while (axis < lines_.size() && is_level(rest, axis)) ++axis;
    if (axis == lines_.size()) return finish(rest[0], dims, divisors);
    if (dims.size() > 2 * lines_.size() + 2) return;
    const std::size_t known = found_.size();
    const auto attempt = [&](const std::function<std::string()>& text,
                             const std::function<double(std::size_t)>& value) {
      Column left = rest;
      for (int power = 1; power <= 3 && found_.size() < most_shapes; ++power) {
        for (std::size_t i = 0; i < left.size(); ++i) left[i] /= value(i) > 0 ? value(i) : NAN;
        if (!is_level(left, axis)) continue;
        Dims more = dims;
        more.insert(more.end(), power, text());
        divide(left, more, divisors);
      }
    };
    attempt([&] { return name(axis); }, [&](std::size_t i) { return size(i, axis); });
    if (found_.size() == known && !is_plain_) try_compound_factors(axis, rest, attempt);
    if (found_.size() > known || divisors.size() > 1) return;
    Column undivided = rest;
    for (std::size_t i = 0; i < rest.size(); ++i) undivided[i] *= size(i, axis);
    Dims more = divisors;
    more.push_back(name(axis));
    if (is_level(undivided, axis)) divide(undivided, dims, more);
  }

  void try_compound_factors(std::size_t axis, const Column& rest, const auto& attempt) {
    const std::size_t known = found_.size();
    for (std::size_t other = 0; other < lines_.size(); ++other) {
      for (const double times : {1, -1, 2, -2}) {
        for (const double shift : {0, 1, -1, 2}) {
          if (other == axis || is_level(rest, other) || found_.size() > known) continue;
          attempt([&] { return name(axis) + plus(times, name(other)) + plus(shift); },
                  [&](std::size_t i) { return size(i, axis) + times * size(i, other) + shift; });
          attempt([&] { return name(other) + plus(times, name(axis)) + plus(shift); },
                  [&](std::size_t i) { return size(i, other) + times * size(i, axis) + shift; });
        }
      }
    }
    for (int step = 1; step <= 512 && found_.size() == known; ++step) {
      const double shift = step % 2 == 1 ? (step + 1) / 2 : -step / 2;
      attempt([&] { return name(axis) + plus(shift); }, [&](std::size_t i) { return size(i, axis) + shift; });
    }
    for (int times = 2; times <= 4 && found_.size() == known; ++times) {
      for (const double shift : {1, -1}) {
        attempt([&] { return plus(times, name(axis)).substr(3) + plus(shift); },
                [&](std::size_t i) { return times * size(i, axis) + shift; });
      }
    }
    if (found_.size() > known) return;
    for (int tile = 3; tile <= 1024; ++tile) {
      attempt([&] { return fmt::format("({} + {}) / {}", name(axis), tile - 1, tile); },
              [&](std::size_t i) { return std::ceil(size(i, axis) / tile); });
    }
  }

  void offer(Dims dims) {
    Shape shape{dims.empty() ? Dims{"1"} : std::move(dims)};
    if (fits(shape, sightings_)) found_.push_back(std::move(shape));
  }

  void finish(double constant, Dims dims, const Dims& divisors) {
    int divisor = 1;
    while (divisor <= 1 << 16 && !is_close(constant * divisor, std::round(constant * divisor))) ++divisor;
    if (divisor > 1 << 16) return;
    const std::string times = fmt::format("{:.0f}", constant * divisor);
    const Dims own = dims;
    if (times != "1") dims.push_back(times);
    if (!divisors.empty())
      return offer({fmt::format("{} / {}{}", bracketed(product_of(dims)), join(divisors, " / "),
                                divisor > 1 ? fmt::format(" / {}", divisor) : "")});
    if (divisor == 1) return offer(dims);
    for (const bool rounds_up : {true, false}) {
      const auto divided = [&](const std::string& text) {
        return fmt::format("{} / {}", bracketed(text + plus(rounds_up ? divisor - 1 : 0)), divisor);
      };
      for (std::size_t i = own.size(); i-- > 0;) {
        Dims variant = dims;
        variant[i] = divided(variant[i]);
        offer(variant);
      }
      offer_tiles(own, divisor, rounds_up, times);
      if (own.size() > 1) offer(times == "1" ? Dims{divided(product_of(own))} : Dims{divided(product_of(own)), times});
    }
  }

  /// One value for each square tile, as pooling gives.
  void offer_tiles(Dims dims, int area, bool rounds_up, const std::string& times) {
    const auto side = static_cast<int>(std::lround(std::sqrt(area)));
    if (dims.size() < 2 || side * side != area) return;
    for (std::string& dim : std::span(dims).last(2))
      dim = fmt::format("{} / {}", bracketed(dim + plus(rounds_up ? side - 1 : 0)), side);
    if (times != "1") dims.push_back(times);
    offer(dims);
  }

  const Sightings& sightings_;
  bool is_plain_;
  std::vector<std::vector<std::size_t>> lines_;
  std::vector<Shape> found_;
};

struct Monomial {
  std::string text;
  Column values;
};

std::vector<Monomial> monomials_over(const Sightings& sightings) {
  std::vector<Monomial> all{{"", Column(sightings.size(), 1)}};
  for (const std::size_t axis : axes_that_matter(sightings)) {
    for (std::size_t known = 0; known < all.size(); ++known) {
      Monomial next = all[known];
      if (std::ranges::count(next.text, '*') >= 2) continue;
      next.text += (next.text.empty() ? "" : " * ") + sightings[0].axes[axis].name;
      for (std::size_t i = 0; i < sightings.size(); ++i)
        next.values[i] *= static_cast<double>(sightings[i].axes[axis].value);
      all.push_back(std::move(next));
    }
  }
  all.erase(all.begin());
  return all;
}

}  // namespace

std::int64_t Shape::elements(const Axes& axes) const {
  double product = 1;
  for (const std::string& dim : dims)
    product *= static_cast<double>(std::max<std::int64_t>(Expression{dim}.value(axes), 0));
  return static_cast<std::int64_t>(std::min(product, 0x1p62));
}

std::int64_t Shape::span(const Axes& axes) const {
  return pitch.empty() ? elements(axes)
                       : Expression{fmt::format("({} - 1) * {} + {}", dims[0], pitch, dims[1])}.value(axes);
}

bool depends_on(const Sightings& sightings, std::size_t axis) {
  return std::ranges::any_of(line_along(sightings, axis),
                             [&](std::size_t i) { return sightings[i].elements != sightings[0].elements; });
}

std::vector<Shape> plain_shapes(const Sightings& sightings) { return Factoriser(sightings, true).shapes(); }

std::vector<Shape> product_shapes(const Sightings& sightings) { return Factoriser(sightings, false).shapes(); }

std::optional<Shape> pitched_shape(const Sightings& sightings) {
  std::vector<std::size_t> axes = axes_that_matter(sightings);
  if (axes.size() < 2 || axes.size() > 3) return std::nullopt;
  const Axes& names = sightings[0].axes;
  do {
    // Of two axes, one gives both sides of a square.
    Shape shape{{names[axes[1]].name, names[axes.back()].name}, names[axes[0]].name};
    if (fits(shape, sightings)) return shape;
  } while (std::ranges::next_permutation(axes).found);
  return std::nullopt;
}

std::optional<Shape> summed_shape(const Sightings& sightings) {
  const std::vector<Monomial> terms = monomials_over(sightings);
  const auto rest_after = [&](std::size_t i, const Monomial& a, double times_a, const Monomial& b, double times_b) {
    return static_cast<double>(sightings[i].elements) - times_a * a.values[i] - times_b * b.values[i];
  };
  for (const double times_b : {0, 1, -1, 2, -2, 3, 4}) {
    for (const double times_a : {1, 2, 3, 4}) {
      for (std::size_t pair = 0; pair < terms.size() * terms.size(); ++pair) {
        const Monomial& a = terms[pair / terms.size()];
        const Monomial& b = terms[pair % terms.size()];
        const double constant = rest_after(0, a, times_a, b, times_b);
        std::size_t agreeing = 1;
        while (agreeing < sightings.size() && rest_after(agreeing, a, times_a, b, times_b) == constant) ++agreeing;
        if (agreeing == sightings.size())
          return Shape{{plus(times_a, a.text).substr(3) + plus(times_b, b.text) + plus(constant)}};
      }
    }
  }
  return std::nullopt;
}

std::optional<Shape> covering_shape(const Sightings& sightings) {
  Shape shape;
  for (const std::size_t axis : axes_that_matter(sightings)) {
    std::vector<std::size_t> line = line_along(sightings, axis);
    std::ranges::sort(line, {}, [&](std::size_t i) { return sightings[i].axes[axis].value; });
    const Sighting& last = sightings[line.back()];
    const Sighting& before = sightings[line[line.size() - 2]];
    const double power =
        std::log(static_cast<double>(last.elements) / static_cast<double>(before.elements)) /
        std::log(static_cast<double>(last.axes[axis].value) / static_cast<double>(before.axes[axis].value));
    if (!(power > -0.5 && power < 3.5)) return std::nullopt;
    shape.dims.insert(shape.dims.end(), std::lround(power), last.axes[axis].name);
  }
  std::vector<double> shares;
  for (const Sighting& each : sightings)
    shares.push_back(static_cast<double>(each.elements) / static_cast<double>(shape.elements(each.axes)));
  const double times = std::ceil(std::ranges::max(shares));
  if (shape.dims.empty() || std::ranges::max(shares) < 0.7 * times || std::ranges::min(shares) < 0.3 * times)
    return std::nullopt;
  if (times > 1) shape.dims.push_back(fmt::format("{:.0f}", times));
  return shape;
}

}  // namespace warpsmith::infer
