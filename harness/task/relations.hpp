#pragma once

#include <optional>

#include "harness/task/task.hpp"

namespace warpsmith {

/// The axis at this position, with the ends that the earlier axes of the shape give it. Its `min` is above its `max`
/// if they leave it no value.
[[nodiscard]] Axis axis_at(const Task& task, std::size_t position, const Axes& shape);

/// Whether the task allows each size, and all of them together.
[[nodiscard]] bool is_legal(const Task& task, const Axes& shape);

/// The nearest shape that the task allows. An axis gives way to the earlier ones that bound it, unless it is `kept`.
/// Throws InputError if an axis is left no value.
[[nodiscard]] Axes legal_shape(const Task& task, Axes wanted, std::optional<std::size_t> kept = {});

/// The legal shape that is nearest once one axis has this size.
[[nodiscard]] Axes with_size(const Task& task, const Axes& shape, std::size_t position, std::int64_t size);

/// By the first axis in which they differ, so that shrinking ends even where another axis grows to make room.
[[nodiscard]] bool is_smaller(const Axes& shape, const Axes& than);

/// A legal shape with one axis changed, and like the old one: a padded row keeps its padding, and segments keep their
/// mean length.
[[nodiscard]] Axes resized(const Task& task, const Axes& shape, std::size_t position, std::int64_t size);

/// Half as many segments, of a matrix half as wide; empty unless an input has many.
[[nodiscard]] std::optional<Axes> with_fewer_segments(const Task& task, const Axes& shape);

/// For each input with segments, shapes that differ from `base` in having a few very long ones, or many of some
/// length. Axes that are drawn each on its own seldom give either.
[[nodiscard]] std::vector<Axes> ragged_shapes(const Task& task, const Axes& base);

/// The legal shapes with each axis at an end: all of them for up to eight axes that vary, and beyond that a sample.
[[nodiscard]] std::vector<Axes> corner_shapes(const Task& task);

/// Marks the axes that these expressions mention, and those on which they depend.
[[nodiscard]] std::vector<bool> axes_behind(const Task& task, const std::vector<Expression>& expressions);

/// Whether a workload's files give this axis its size in this shape, so that another size would lose their data.
[[nodiscard]] bool is_pinned_by_files(const Task& task, const Axes& shape, std::size_t position);

/// Gives these axes these sizes in every workload, as --set does. Throws InputError.
void set_sizes(Task& task, const Axes& settings);

}  // namespace warpsmith
