// The launch of a kernel that its file never launches, read from how the kernel turns its indices into positions.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/infer/calls/launchers.hpp"

namespace warpsmith::infer {
namespace {

constexpr std::array<std::string_view, 3> dimension_names{"x", "y", "z"};

class LaunchWriter {
 public:
  LaunchWriter(const Function& kernel, const SourceView& view, const Bindings& bindings)
      : kernel_(kernel), body_(kernel.body), view_(view), bindings_(bindings) {
    for (std::size_t at = 0; at < body_.size(); ++at) {
      if (at > 0 && !is_at(body_, at - 1, {";", "{", "}", "("})) continue;
      const Code statement = part_of(body_, at, find_outside_brackets(body_, {";", ")"}, at));
      for (const Variable& variable : variables_declared_by(statement)) locals_.emplace(variable.name, variable);
    }
  }

  Sketch write() {
    sketch_.launcher = kernel_.name;
    sketch_.is_certain = false;
    sketch_.taken.emplace(kernel_.name);
    std::vector<std::string> arguments;
    arguments.reserve(kernel_.parameters.size());
    for (const Variable& parameter : kernel_.parameters)
      arguments.push_back(ValueMaker(sketch_, view_, bindings_).make(parameter.name, parameter));
    choose_block();
    std::vector<std::string> grid(dimensions_of("blockIdx"));
    for (std::size_t d = 0; d < grid.size(); ++d) grid[d] = blocks_along(d);
    std::vector<std::string> block(dimensions_of("threadIdx"));
    for (std::size_t d = 0; d < block.size(); ++d) block[d] = block_[d].text;
    const auto as_dim3 = [](const std::vector<std::string>& parts) {
      return parts.empty() ? "1" : parts.size() == 1 ? parts[0] : "dim3(" + join(parts, ", ") + ")";
    };
    const std::string geometry = as_dim3(grid) + ", " + as_dim3(block) + dynamic_shared_bytes();
    sketch_.call = {fmt::format("{}<<<{}>>>({});", instance_name(kernel_, bindings_), geometry, join(arguments, ", "))};
    sketch_.notes.push_back(
        fmt::format("The file has no launch that names `{}`, so the launch <<<{}>>> was written from its "
                    "indices. Results hold for that geometry; if yours differs, change `call`.",
                    kernel_.name, geometry));
    return std::move(sketch_);
  }

 private:
  struct Side {
    std::string text = "1";
    double value = 1;
  };

  /// What the built-in indices are, where they are not 0.
  using Indices = std::map<std::string, double>;

  [[nodiscard]] std::size_t dimensions_of(std::string_view index) const {
    std::size_t count = 0;
    for (const Function* each : view_.reached_from(kernel_)) {
      for (std::size_t d = 0; d < 3; ++d) {
        if (has_run(each->body, {index, ".", dimension_names.at(d)})) count = std::max(count, d + 1);
      }
    }
    return count;
  }

  [[nodiscard]] std::optional<Number> value_at(Code code, const Indices& indices, int depth = 0) const {
    constexpr int deepest = 8;
    return value_of(code, [&](const std::string& name) -> std::optional<Number> {
      if (indices.contains(name)) return Number{indices.at(name)};
      if (name.starts_with("blockIdx.") || name.starts_with("threadIdx.")) return Number();
      if (name.starts_with("blockDim.")) return Number{block_.at(std::clamp(name.back() - 'x', 0, 2)).value};
      if (name == "warpSize") return Number{32};
      if (depth > deepest) return std::nullopt;
      if (locals_.contains(name)) return value_at(locals_.at(name).initialiser, indices, depth + 1);
      return bindings_.contains(name) ? value_at(tokenize(bindings_.at(name)), {}, depth + 1) : view_.constant(name);
    });
  }

  /// By its name if that is the file's, so that the launch follows when a search changes it.
  [[nodiscard]] std::optional<Side> side_from(Code code) const {
    const std::optional<Number> number = value_at(code, {});
    if (!number || number->value < 1 || number->value > 1024) return std::nullopt;
    const bool is_global = code.size() == 1 && !locals_.contains(code[0].text) && view_.constant(code[0].text);
    return Side{is_global ? spelling_of(code) : fmt::format("{:.0f}", number->value), number->value};
  }

  /// As in `blockIdx.x * TILE + threadIdx.x`, or else as in `tile[threadIdx.y][threadIdx.x]`.
  [[nodiscard]] std::optional<Side> side_assumed(std::size_t d) const {
    const Indices next_thread{{fmt::format("threadIdx.{}", dimension_names.at(d)), 1}};
    const auto is_thread = [&](Code code) {
      const std::optional<Number> first = value_at(code, {});
      const std::optional<Number> second = value_at(code, next_thread);
      return first && second && first->value == 0 && second->value == 1 && is_local_to_block(code);
    };
    std::optional<Side> side;
    for (std::size_t at = 0; at < body_.size(); ++at) {
      const auto array = locals_.find(body_[at].text);
      if (array == locals_.end() || !has_run(array->second.type, {"__shared__"})) continue;
      std::size_t open = at + 1;
      for (const Code extent : array->second.extents) {
        if (!is_at(body_, open, {"["})) break;
        const Code unpadded = extent.size() == 3 && extent[1] == "+" ? extent.first(1) : extent;
        if (!side && is_thread(inside(body_, open))) side = side_from(unpadded);
        open = partner_of(body_, open) + 1;
      }
    }
    for (std::size_t at = 0; !side && at < body_.size(); ++at) {
      const bool is_scaled = is_at(body_, at, {"blockIdx"}) && is_at(body_, at + 2, {dimension_names.at(d)}) &&
                             is_at(body_, at + 3, {"*"}) && is_at(body_, at + 5, {"+"});
      if (is_scaled && is_thread(part_of(body_, at + 6, find_outside_brackets(body_, {";", ")", ","}, at))))
        side = side_from(body_.subspan(at + 4, 1));
    }
    return side;
  }

  [[nodiscard]] bool is_local_to_block(Code code) const {
    const std::optional<Number> moved = value_at(code, {{"blockIdx.x", 1}, {"blockIdx.y", 1}, {"blockIdx.z", 1}});
    return moved && moved->value == 0;
  }

  void choose_block() {
    const std::size_t count = dimensions_of("threadIdx");
    const std::array<double, 3> usual{256, 16, 8};
    for (std::size_t d = 0; d < count; ++d)
      block_.at(d) = {fmt::format("{:.0f}", usual.at(count - 1)), usual.at(count - 1)};
    const std::size_t bounds = find_run(kernel_.head, {"__launch_bounds__", "("});
    if (count == 1 && bounds < kernel_.head.size() && !inside(kernel_.head, bounds + 1).empty()) {
      block_[0] = side_from(split_at_commas(inside(kernel_.head, bounds + 1))[0]).value_or(block_[0]);
      return;
    }
    for (std::size_t d = 0; d < count; ++d) block_.at(d) = side_assumed(d).value_or(block_.at(d));
  }

  /// How far a position moves from one block to the next along this dimension; 0 if it also moves along another.
  [[nodiscard]] double step_of(Code position, std::size_t d) const {
    const std::optional<Number> start = value_at(position, {});
    double step = 0;
    for (std::size_t other = 0; start && other < 3; ++other) {
      const std::optional<Number> next =
          value_at(position, {{fmt::format("blockIdx.{}", dimension_names.at(other)), 1}});
      const double moved = next ? next->value - start->value : 0;
      if (other != d && moved != 0) return 0;
      if (other == d) step = moved;
    }
    return step;
  }

  /// C++ over the task's names, for a bound that needs only the kernel's parameters and constants.
  [[nodiscard]] std::optional<std::string> bound_from(Code code, int depth = 0) const {
    std::string text;
    for (std::size_t at = 0; at < code.size(); ++at) {
      std::optional<std::string> part = bound_spelling(code.subspan(at, 1), bindings_);
      if (const auto local = locals_.find(code[at].text); local != locals_.end()) {
        part = depth < 4 ? bound_from(local->second.initialiser, depth + 1) : std::nullopt;
        if (part && local->second.initialiser.size() > 1) part = "(" + *part + ")";
      }
      if (!part || is_at(code, at, {"[", "blockDim", "gridDim", "blockIdx", "threadIdx"})) return std::nullopt;
      text += (follows_gap(code, at) ? " " : "") + *part;
    }
    return text.empty() ? std::nullopt : std::optional(text);
  }

  [[nodiscard]] std::string covering(const std::string& bound, double step, std::size_t d) const {
    if (step == 1) return bound;
    const Side& side = block_.at(d);
    const bool is_named = side.text != fmt::format("{:.0f}", side.value) && std::fmod(step, side.value) == 0;
    if (!is_named) return fmt::format("({} + {:.0f}) / {:.0f}", bound, step - 1, step);
    const std::string span =
        step == side.value ? side.text : fmt::format("({:.0f} * {})", step / side.value, side.text);
    return fmt::format("({0} + {1} - 1) / {1}", bound, span);
  }

  /// Enough to cover what a position is compared with: `if (row < rows)`.
  [[nodiscard]] std::optional<std::string> blocks_from_guard(std::size_t d) const {
    for (std::size_t at = 0; at < body_.size(); ++at) {
      if (!is_at(body_, at, {"(", ";", "&&", "||"})) continue;
      const Code test = part_of(body_, at + 1, find_outside_brackets(body_, {")", ";", "&&", "||", "?"}, at + 1));
      const auto sign = std::ranges::find_if(test, [](const Token& token) {
        return is_among(token.text, {"<", ">=", "<=", ">"});
      });
      const double step = step_of({test.begin(), sign}, d);
      const Code limit = part_of(test, sign - test.begin() + 1);
      const std::optional<std::string> bound = step > 0 ? bound_from(limit) : std::nullopt;
      // `i < n - 1` leaves out a border, which the grid still covers.
      const bool has_border = limit.size() == 3 && limit[1] == "-" && value_at(limit.subspan(2), {});
      if (bound && !(value_at(limit, {}) && value_at(limit, {})->value <= step))
        return covering(has_border ? *bound_from(limit.first(1)) : *bound, step, d);
    }
    return std::nullopt;
  }

  std::string blocks_along(std::size_t d) {
    if (const std::optional<std::string> guarded = blocks_from_guard(d)) return *guarded;
    double step = 0;
    std::string_view position;
    for (const auto& [name, local] : locals_) {
      if (step_of(local.initialiser, d) <= step) continue;
      step = step_of(local.initialiser, d);
      position = name;
    }
    // As in `row * cols + col`.
    for (const SizeSketch& size : sketch_.sizes) {
      if (has_run(body_, {"*", size.name, "+", position, "]"})) return covering(size.name, step, d);
    }
    for (const SizeSketch& size : sketch_.sizes) {
      if (!has_run(body_, {size.name}) && bounding_.insert(size.name).second)
        return covering(size.name, std::max(step, 1.0), d);
    }
    sketch_.sizes.push_back({sketch_.claim(fmt::format("blocks_{}", dimension_names.at(d)))});
    bounding_.insert(sketch_.sizes.back().name);
    return sketch_.sizes.back().name;
  }

  [[nodiscard]] std::string dynamic_shared_bytes() const {
    for (const auto& [name, local] : locals_) {
      if (!has_run(local.type, {"extern"})) continue;
      std::string threads = block_[0].text;
      for (const Side& side : std::span(block_).subspan(1)) threads += side.value > 1 ? " * " + side.text : "";
      return fmt::format(", {} * sizeof({})", threads, type_of(local, view_, bindings_).spelling);
    }
    return "";
  }

  const Function& kernel_;
  Code body_;
  const SourceView& view_;
  const Bindings& bindings_;
  std::map<std::string_view, Variable> locals_;
  std::array<Side, 3> block_;
  std::set<std::string> bounding_;  ///< The sizes that some dimension of the grid has taken.
  Sketch sketch_;
};

}  // namespace

Sketch sketch_written(const Function& kernel, const SourceView& view, const Bindings& bindings) {
  return LaunchWriter(kernel, view, bindings).write();
}

}  // namespace warpsmith::infer
