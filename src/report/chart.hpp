#pragma once

#include <string>
#include <vector>

#include "agents/text_template.hpp"

namespace warpsmith::report {

/// One axis of a chart.
class Scale {
 public:
  /// Each reaches a little past the ends given, to a round number. Ticks are never closer than `least_step`.
  [[nodiscard]] static Scale linear(std::string title, double low, double high, double least_step = 0);
  [[nodiscard]] static Scale logarithmic(std::string title, double low, double high);

  [[nodiscard]] double low() const { return ticks_.front(); }
  [[nodiscard]] double high() const { return ticks_.back(); }
  [[nodiscard]] const std::vector<double>& ticks() const { return ticks_; }
  [[nodiscard]] const std::string& title() const { return title_; }

  /// From 0 to 100; a value off the scale is put at its end.
  [[nodiscard]] double percent(double value) const;

 private:
  std::string title_;
  std::vector<double> ticks_;
  bool is_logarithmic_ = false;
};

struct Point {
  double x = 0;
  double y = 0;
};

/// An SVG chart. Places are percentages, so it stretches to any width while its text keeps its size.
/// A `style` is a list of the page's CSS classes. With no title, the upright axis is not drawn.
class Chart {
 public:
  Chart(Scale x, Scale y) : x_(std::move(x)), y_(std::move(y)) {}

  [[nodiscard]] const Scale& x() const { return x_; }
  [[nodiscard]] const Scale& y() const { return y_; }

  void line(Point from, Point to, std::string_view style);
  void dot(Point at, std::string_view style, std::string_view tooltip, std::string_view anchor = "");
  void label(Point at, std::string_view style, std::string_view text);

  /// `description` is for screen readers.
  [[nodiscard]] std::string html(std::string_view description) const;

 private:
  [[nodiscard]] TemplateFields placed(Point at, std::string_view style) const;

  Scale x_;
  Scale y_;
  std::vector<TemplateFields> lines_;
  std::vector<TemplateFields> dots_;
  std::vector<TemplateFields> labels_;
};

}  // namespace warpsmith::report
