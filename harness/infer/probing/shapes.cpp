// Each tensor's shape and role, from probes at multiples of the base sizes.

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/infer/probing/study.hpp"

namespace warpsmith::infer {
namespace {

class ShapeFinder {
 public:
  explicit ShapeFinder(Study& study) : study_(study) {}

  void find() {
    for (const std::size_t size : study_.varying()) list_values(size);
    look_for_square();
    // Each round that fails fixes a size, and with none left every extent is a constant.
    do {
      choose_points();
      look_for_slip();
    } while (!fit_all());
    respect_pitches();
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) keep_covered(i);
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      find_role(i);
      warn_of_loose_shape(i);
    }
    if (std::ranges::all_of(study_.tensors, [](const TensorStudy& tensor) { return tensor.role == Role::in; })) {
      throw CannotTell(
          fmt::format("`{}` writes to none of its tensors, so there is no result to check\nhelp: name "
                      "another with --launcher",
                      study_.sketch.launcher));
    }
    find_scratch();
    for (const std::size_t i : guessed_) keep_from_shrinking(i);
  }

 private:
  bool runs(const Axes& axes, double budget = Study::usual_budget) {
    const Probe& probe = study_.probe(axes, budget);
    return study_.suspects_bug ? !probe.fault : Study::works(probe);
  }

  /// For a size that a launcher has a kernel for each of, or that must be a power of two.
  void list_values(std::size_t size) {
    SizeStudy& known = study_.sizes[size];
    const std::int64_t base = study_.base[size].value;
    const std::vector<std::int64_t>& mentioned = study_.sketch.mentioned_sizes;
    const bool is_dispatched = std::ranges::count(mentioned, base) + std::ranges::count(mentioned, 2 * base) > 0;
    std::optional<Axes> failing;
    for (const int times : {2, 3, 7}) {
      const Axes axes = study_.with(size, times * base);
      if (!failing && (times < 7 || is_dispatched) && !runs(axes, Study::small_budget) &&
          !study_.probe(axes, 0).ends_in(Verdict::timeout))
        failing = axes;
    }
    if (!failing) return;
    std::set<std::int64_t> wanted(mentioned.begin(), mentioned.end());
    for (std::int64_t value = 1; value <= 1 << 24; value *= 2) wanted.insert(value);
    wanted.insert({base, 3 * base, known.own.value_or(base)});
    int misses = 0;
    for (const std::int64_t value : wanted) {
      const bool is_allowed = (value >= base || known.is_small) && (misses < 3 || value == known.own) &&
                              runs(study_.with(size, value), Study::small_budget);
      if (is_allowed) known.axis.values.push_back(value);
      misses = is_allowed || value < base ? 0 : misses + 1;
    }
    // Smaller values may lie within a tile, so they serve only where there are no others.
    for (std::int64_t value = known.axis.values.size() == 1 && base <= 16 ? base - 1 : 0; value > 0; --value) {
      if (runs(study_.with(size, value), Study::small_budget))
        known.axis.values.insert(known.axis.values.begin(), value);
    }
    const Probe& probe = study_.probe(*failing, 0);
    const std::string why = fmt::format("at {} {}", (*failing)[size].value,
                                        probe.fault ? summary_of(*probe.fault) : "it does not stay within its tensors");
    known.remarks = {why};
    if (known.axis.values.size() < 2) return study_.fix(size, base, why);
    known.axis.min = known.axis.values.front();
    known.axis.max = known.axis.values.back();
  }

  [[nodiscard]] std::vector<std::int64_t> steps_of(std::size_t size) const {
    const std::int64_t base = study_.base[size].value;
    std::vector<std::int64_t> steps = study_.sizes[size].axis.values;
    if (steps.empty()) return {2 * base, 3 * base, 5 * base};
    std::erase(steps, base);
    steps.resize(std::min<std::size_t>(steps.size(), 3));
    return steps;
  }

  void choose_points() {
    constexpr int mixed_points = 4;
    points_ = {study_.base};
    const auto add = [&](const Axes& axes, double budget) {
      const bool is_added =
          std::ranges::count(points_, axes) == 0 && runs(axes, budget) && study_.probe(axes, budget).is_whole;
      if (is_added) points_.push_back(axes);
      return is_added;
    };
    for (const std::size_t size : study_.varying()) {
      int count = 0;
      for (const std::int64_t value : steps_of(size))
        count += add(study_.with(size, value), count < 2 ? Study::usual_budget : Study::small_budget) ? 1 : 0;
      if (count == 0) study_.fix(size, study_.base[size].value, "no other value could be probed");
    }
    Random random(2);
    for (int round = 0; round < mixed_points; ++round) {
      Axes axes = study_.base;
      for (const std::size_t size : study_.varying()) {
        const std::vector<std::int64_t> steps = steps_of(size);
        if (random.below(3) > 0) axes[size].value = steps[random.below(2) % steps.size()];
      }
      add(study_.settled(axes), Study::usual_budget / 4);
    }
  }

  /// Whether the two sizes each lengthen another side of a grid.
  bool span_a_grid(std::size_t one, std::size_t other) {
    const auto sides_moved_by = [&](std::size_t size) {
      const std::vector<LaunchShape>& before = study_.probe(study_.base).launches;
      const std::vector<LaunchShape>& after = study_.probe(study_.with(size, 2 * study_.base[size].value)).launches;
      if (before.empty() || after.empty()) return std::pair(false, false);
      return std::pair(before[0].grid.x != after[0].grid.x, before[0].grid.y != after[0].grid.y);
    };
    const auto [x, y] = sides_moved_by(one);
    return x != y && sides_moved_by(other) == std::pair(y, x);
  }

  /// A launch that mixes up the sides of its grid is right only for squares, which may be all that its program runs.
  void look_for_square() {
    for (const std::size_t lead : study_.varying()) {
      for (const std::size_t size : study_.varying()) {
        const auto is_free = [&](std::size_t i) {
          return study_.sizes[i].varies && study_.sizes[i].axis.values.empty();
        };
        const SizeStudy& known = study_.sizes[size];
        if (!is_free(lead) || !is_free(size) || known.asked || known.own != study_.sizes[lead].own) continue;
        if (span_a_grid(lead, size) && lacks_a_formula() && tie_if_all_become_plain(size, lead)) return;
      }
    }
  }

  bool lacks_a_formula() {
    choose_points();
    guessed_.clear();
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      if (shapes_for(i, sightings_of(i)).empty() || !guessed_.empty()) return true;
    }
    return false;
  }

  bool tie_if_all_become_plain(std::size_t size, std::size_t lead) {
    const Findings before = study_;
    SizeStudy& tied = study_.sizes[size];
    tied.axis.least = Expression{study_.sizes[lead].name};
    tied.is_tied = true;
    tied.varies = false;
    tied.remarks = {"otherwise no formula fits what is touched"};
    study_.base = study_.with(lead, std::max(study_.base[lead].value, study_.base[size].value));
    choose_points();
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      if (study_.sizes[lead].varies && !plain_shapes(sightings_of(i)).empty()) continue;
      study_.restore(before);
      return false;
    }
    study_.notes.push_back(
        fmt::format("`{}` is kept equal to `{}`, since only then do the tensors have plain shapes. If they "
                    "can differ, the launch is wrong: see whether the sides of its grid are swapped.",
                    tied.name, study_.sizes[lead].name));
    return true;
  }

  Sightings sightings_of(std::size_t tensor) {
    Sightings sightings;
    for (const Axes& axes : points_) {
      Sighting& sighting = sightings.emplace_back(axes, study_.probe(axes).tensors[tensor].extent());
      for (std::size_t i = 0; i < axes.size(); ++i) {
        if (study_.sizes[i].is_tied) sighting.axes[i] = study_.base[i];
      }
    }
    return sightings;
  }

  /// The plain shape of a tensor that is touched `slip` elements or rows too far along this size.
  static std::vector<Shape> without_slip(Sightings sightings, std::size_t size, int slip) {
    Sightings by_row = sightings;
    for (Sighting& each : by_row) each.axes[size].value += slip;
    for (Sighting& each : sightings) each.elements -= slip;
    const std::vector<Shape> shapes = plain_shapes(sightings);
    return shapes.empty() ? plain_shapes(by_row) : shapes;
  }

  /// A size that is one off for every tensor is a wrong comparison, and no property of the tensors.
  void look_for_slip() {
    slipped_.clear();
    for (const std::size_t size : study_.varying()) {
      for (const int slip : {1, -1}) {
        std::map<std::size_t, std::vector<Shape>> shapes;
        bool is_slip = slipped_.empty() && !study_.sizes[size].is_small;
        for (std::size_t i = 0; is_slip && i < study_.tensors.size(); ++i) {
          const Sightings sightings = sightings_of(i);
          if (!depends_on(sightings, size)) continue;
          const TensorProbe& seen = study_.probe(study_.base).tensors[i];
          shapes[i] = without_slip(sightings, size, slip);
          is_slip = !shapes[i].empty() && !seen.allocated && seen.first == 0 && study_.tensors[i].limit.empty();
        }
        if (!is_slip || shapes.size() < (study_.varying().size() == 1 ? 1 : 2)) continue;
        slipped_ = std::move(shapes);
        study_.suspects_bug = true;
        study_.notes.push_back(
            fmt::format("Every tensor is touched one step {} than `{}` says. That is taken for a bug; if "
                        "it is meant, correct the shapes in the task.toml that `warpsmith init` writes.",
                        slip > 0 ? "further" : "less far", study_.sizes[size].name));
      }
    }
  }

  std::vector<Shape> shapes_for(std::size_t tensor, const Sightings& sightings) {
    const TensorProbe& seen = study_.probe(study_.base).tensors[tensor];
    if (slipped_.contains(tensor)) return slipped_[tensor];
    if (std::ranges::all_of(sightings, [](const Sighting& each) { return each.elements == 0; })) return {{{"1"}}};
    std::vector<Shape> shapes = plain_shapes(sightings);
    if (!shapes.empty()) return shapes;
    if (const std::optional<Shape> pitched = seen.allocated ? std::nullopt : pitched_shape(sightings))
      return {*pitched};
    // What leaves out a border, or reads all but the last, still has the whole tensor.
    const std::optional<Shape> covering = seen.allocated ? std::nullopt : covering_shape(sightings);
    const bool is_nearly_whole = covering && covering->dims.back().find_first_not_of("0123456789") != std::string::npos;
    if (covering && (seen.first > 0 || (is_nearly_whole && seen.written < seen.end))) {
      if (!is_nearly_whole) guessed_.insert(tensor);
      return {*covering};
    }
    shapes = product_shapes(sightings);
    if (!shapes.empty()) return shapes;
    if (const std::optional<Shape> summed = summed_shape(sightings)) {
      summed_.insert(tensor);
      return {*summed};
    }
    shapes = shapes_of_twin(sightings);
    if (!shapes.empty() || !covering) return shapes;
    guessed_.insert(tensor);
    return {*covering};
  }

  /// Those of another tensor that holds all that is touched of this one, and at some sizes no more.
  std::vector<Shape> shapes_of_twin(const Sightings& sightings) {
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      std::vector<Shape> shapes = plain_shapes(sightings_of(i));
      const auto is_held = [&](const Sighting& each) { return each.elements <= shapes[0].span(each.axes); };
      const auto is_filled = [&](const Sighting& each) { return each.elements == shapes[0].span(each.axes); };
      if (!shapes.empty() && std::ranges::all_of(sightings, is_held) && std::ranges::any_of(sightings, is_filled))
        return shapes;
    }
    return {};
  }

  bool fit_all() {
    guessed_.clear();
    summed_.clear();
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      const Sightings sightings = sightings_of(i);
      study_.tensors[i].shapes = shapes_for(i, sightings);
      if (!study_.tensors[i].shapes.empty()) continue;
      std::vector<std::size_t> sizes = study_.varying();
      // Of the file's own sizes, the smallest is the one that can best be spared.
      std::ranges::stable_sort(sizes, std::greater(),
                               [&](std::size_t size) { return study_.sizes[size].own.value_or(INT64_MAX); });
      std::ranges::stable_partition(sizes, [&](std::size_t size) { return !study_.sizes[size].is_small; });
      std::ranges::stable_partition(sizes, [&](std::size_t size) { return !depends_on(sightings, size); });
      study_.fix(sizes.back(), study_.base[sizes.back()].value,
                 fmt::format("no formula in it fits the extent of `{}`", study_.tensors[i].name));
      return false;
    }
    return true;
  }

  void respect_pitches() {
    const auto position_of = [&](const std::string& name) -> std::size_t {
      return std::ranges::find(study_.sizes, name, &SizeStudy::name) - study_.sizes.begin();
    };
    for (const TensorStudy& tensor : study_.tensors) {
      const Shape& shape = tensor.shapes[0];
      if (shape.pitch.empty()) continue;
      SizeStudy& pitch = study_.sizes[position_of(shape.pitch)];
      pitch.row = position_of(shape.dims[1]);
      pitch.is_pitch = true;
      pitch.axis.multiple_of = study_.base[position_of(shape.pitch)].value;
      pitch.remarks = {fmt::format("from one row of `{}` to the next", tensor.name)};
      study_.base = study_.with(*pitch.row, study_.base[*pitch.row].value);
    }
    drop_points_ruled_out();
  }

  void drop_points_ruled_out() {
    std::erase_if(points_, [&](const Axes& axes) { return study_.settled(axes) != axes; });
    points_.push_back(study_.base);
  }

  [[nodiscard]] std::int64_t untouched_at(std::size_t tensor, const Axes& axes) {
    return study_.tensors[tensor].shapes[0].span(axes) - study_.probe(axes).tensors[tensor].end;
  }

  /// A launch that covers a result only while one size is at most another is right for no other sizes.
  void keep_covered(std::size_t tensor) {
    const auto is_short = [&](const Axes& axes) { return untouched_at(tensor, axes) > 0; };
    const auto failing = std::ranges::find_if(points_, is_short);
    if (failing == points_.end() || is_short(study_.base) || study_.probe(study_.base).tensors[tensor].written == 0)
      return;
    for (const std::size_t lesser : study_.varying()) {
      for (const std::size_t greater : study_.varying()) {
        const auto agrees = [&](const Axes& axes) {
          return is_short(axes) == (axes[lesser].value > axes[greater].value);
        };
        SizeStudy& size = study_.sizes[greater];
        if (size.row || size.asked || study_.sizes[lesser].row || !size.axis.values.empty() ||
            !std::ranges::all_of(points_, agrees))
          continue;
        size.row = lesser;
        study_.notes.push_back(
            fmt::format("At {} the last {} elements of `{}` are never touched, so `{}` is kept at `{}` or more. If it "
                        "can be less, the launch is too small, which is a bug.",
                        describe(*failing), untouched_at(tensor, *failing), study_.tensors[tensor].name, size.name,
                        study_.sizes[lesser].name));
        return drop_points_ruled_out();
      }
    }
  }

  void find_role(std::size_t i) {
    TensorStudy& tensor = study_.tensors[i];
    bool is_touched = false;
    bool is_written = false;
    bool is_read = false;
    bool is_filled = true;
    for (const Axes& axes : points_) {
      const TensorProbe& seen = study_.probe(axes).tensors[i];
      is_touched = is_touched || seen.is_touched;
      is_written = is_written || seen.written > 0;
      is_read = is_read || seen.is_read_first;
      is_filled = is_filled && seen.written >= (slipped_.contains(i) ? seen.end : tensor.shapes[0].elements(axes));
      tensor.is_reached_to_end = tensor.is_reached_to_end && seen.end == tensor.shapes[0].span(axes);
    }
    tensor.role = tensor.is_returned      ? Role::out
                  : !is_written           ? Role::in
                  : is_read || !is_filled ? Role::inout
                                          : Role::out;
    if (!is_touched) {
      tensor.remarks.emplace_back("never touched");
      study_.notes.push_back(fmt::format("No probe touched `{}`, so code that uses it may go unchecked.", tensor.name));
    } else if (tensor.role == Role::inout && !is_read) {
      tensor.remarks.emplace_back("only a part is written");
      study_.notes.push_back(
          fmt::format("Only a part of `{}` is written, so the rest must stay as it was. If all of it "
                      "should be, give it role = \"out\".",
                      tensor.name));
    } else if (tensor.role == Role::inout) {
      tensor.remarks.emplace_back(study_.probe(study_.base).tensors[i].is_updated ? "accumulated into"
                                                                                  : "read, then written");
    }
  }

  void warn_of_loose_shape(std::size_t i) {
    const TensorStudy& tensor = study_.tensors[i];
    if (guessed_.contains(i) || summed_.contains(i))
      study_.guesses.push_back(fmt::format("the shape of `{}`", tensor.name));
    if (guessed_.contains(i)) {
      study_.notes.push_back(
          fmt::format("No formula fits what is touched of `{}`, so its shape is a guess, and so is any limit "
                      "that follows from it. Check it in the task.toml that `warpsmith init` writes.",
                      tensor.name));
      return;
    }
    const auto left_at = [&](const Axes& axes) { return untouched_at(i, axes); };
    const auto [least, most] = std::ranges::minmax_element(points_, {}, left_at);
    if (tensor.role == Role::in || left_at(*least) != 0 || left_at(*most) == 0) return;
    study_.notes.push_back(
        fmt::format("At {} the last {} elements of `{}` are never touched, though at other sizes they are. "
                    "No check can fail for that, so see whether the launch is too small.",
                    describe(*most), left_at(*most), tensor.name));
  }

  /// Where a shape is a guess, its rows may overlap at smaller sizes, which nobody meant.
  void keep_from_shrinking(std::size_t tensor) {
    for (const std::size_t i : study_.varying()) {
      SizeStudy& size = study_.sizes[i];
      if (!size.axis.values.empty() || size.row || size.asked || size.axis.min > 1 ||
          !depends_on(sightings_of(tensor), i))
        continue;
      size.axis.min = std::min(study_.base[i].value, size.own.value_or(INT64_MAX));
      size.remarks.push_back(
          fmt::format("with less, the guessed shape of `{}` may not hold", study_.tensors[tensor].name));
    }
  }

  /// What one step hands to the next may be a result too, so its name has to agree.
  void find_scratch() {
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      TensorStudy& tensor = study_.tensors[i];
      const TensorProbe& seen = study_.probe(study_.base).tensors[i];
      const auto is_other_result = [&](const TensorStudy& other) {
        return &other != &tensor && (other.role == Role::out || other.role == Role::inout);
      };
      if (seen.is_read_first || !seen.is_passed_on || tensor.is_returned ||
          std::ranges::none_of(study_.tensors, is_other_result))
        continue;
      if (is_named_like(tensor.name,
                        {"scratch", "work", "tmp", "temp", "partial", "buf", "block", "aux", "intermediate"})) {
        tensor.role = Role::scratch;
        tensor.remarks = {"written by one step and read by the next"};
        study_.notes.push_back(
            fmt::format("`{}` is taken for scratch, so what it ends up holding is not checked.", tensor.name));
      } else {
        tensor.remarks.emplace_back("a later step reads it; \"scratch\" if you do not");
      }
    }
  }

  Study& study_;
  std::vector<Axes> points_;
  std::map<std::size_t, std::vector<Shape>> slipped_;
  std::set<std::size_t> guessed_;  ///< Tensors whose shape only covers what probes touched.
  std::set<std::size_t> summed_;   ///< Those with a formula so free that it may fit by chance.
};

}  // namespace

void find_shapes(Study& study) { ShapeFinder(study).find(); }

}  // namespace warpsmith::infer
