#include "src/report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace warpsmith::report {
namespace {

/// As many as fit side by side on a phone.
constexpr double most_steps = 5;

/// The least of 1, 2 or 5 times a power of ten that is not below `wanted`.
double round_step(double wanted) {
  const double power = std::pow(10, std::floor(std::log10(wanted)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= wanted) return factor * power;
  }
  return 10 * power;
}

std::vector<double> steps_around(double low, double high, double step) {
  const double first = std::floor(low / step);
  const int count = std::max(1, static_cast<int>(std::ceil(high / step) - first));
  std::vector<double> steps(count + 1);
  for (int i = 0; i <= count; ++i) steps[i] = (first + i) * step;
  return steps;
}

std::string percent_text(double percent) { return fmt::format("{:.2f}%", percent); }

}  // namespace

Scale Scale::linear(std::string title, double low, double high, double least_step) {
  if (!std::isfinite(low) || !std::isfinite(high)) low = high = 0;
  Scale scale;
  scale.title_ = std::move(title);
  const double span = std::max({high - low, 1e-2 * std::abs(high), 1e-9});
  scale.ticks_ = steps_around(low, high, round_step(std::max(span / most_steps, least_step)));
  return scale;
}

Scale Scale::logarithmic(std::string title, double low, double high) {
  Scale scale = linear(std::move(title), std::log10(low), std::log10(high), 1);
  for (double& tick : scale.ticks_) tick = std::pow(10, tick);
  scale.is_logarithmic_ = true;
  return scale;
}

double Scale::percent(double value) const {
  const double inside = value > low() ? std::min(value, high()) : low();
  if (is_logarithmic_) return 100 * std::log(inside / low()) / std::log(high() / low());
  return 100 * (inside - low()) / (high() - low());
}

TemplateFields Chart::placed(Point at, std::string_view style) const {
  return {{"x", percent_text(x_.percent(at.x))}, {"y", percent_text(100 - y_.percent(at.y))}, {"style", style}};
}

void Chart::line(Point from, Point to, std::string_view style) {
  TemplateFields& fields = lines_.emplace_back(placed(from, style));
  fields.emplace_back("x2", percent_text(x_.percent(to.x)));
  fields.emplace_back("y2", percent_text(100 - y_.percent(to.y)));
}

void Chart::dot(Point at, std::string_view style, std::string_view tooltip, std::string_view anchor) {
  TemplateFields& fields = dots_.emplace_back(placed(at, style));
  fields.emplace_back("tooltip", tooltip);
  fields.emplace_back("anchor", anchor);
}

void Chart::label(Point at, std::string_view style, std::string_view text) {
  labels_.emplace_back(placed(at, style)).emplace_back("text", text);
}

std::string Chart::html(std::string_view description) const {
  const auto ticks_of = [](const Scale& scale, bool is_upright) {
    std::vector<TemplateFields> rows;
    for (const double tick : scale.ticks()) {
      const double percent = is_upright ? 100 - scale.percent(tick) : scale.percent(tick);
      rows.push_back({{"at", percent_text(percent)}, {"text", fmt::format("{:g}", tick)}});
    }
    return rows;
  };
  const bool is_strip = y_.title().empty();
  return fill_template("templates/chart.html", {{"description", description},
                                                switch_field("is_strip", is_strip),
                                                {"x_title", x_.title()},
                                                {"y_title", y_.title()},
                                                {"x_ticks", ticks_of(x_, false)},
                                                {"y_ticks", is_strip ? decltype(lines_)() : ticks_of(y_, true)},
                                                {"lines", lines_},
                                                {"dots", dots_},
                                                {"labels", labels_}});
}

}  // namespace warpsmith::report
