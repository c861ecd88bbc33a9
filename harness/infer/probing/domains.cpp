// The multiples and the least value of each size, from where the call stops fitting its shapes.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "harness/infer/probing/study.hpp"

namespace warpsmith::infer {
namespace {

class DomainFinder {
 public:
  explicit DomainFinder(Study& study) : study_(study) {}

  void find() {
    for (const std::size_t size : study_.varying()) {
      if (!study_.sizes[size].axis.values.empty()) {
        filter_values(size);
        continue;
      }
      study_.sizes[size].axis.max = INT32_MAX;
      find_multiple(size);
      find_least(size);
    }
    constexpr int mixed_points = 16;
    Random random(3);
    for (int round = 0; round < mixed_points && !study_.varying().empty(); ++round) {
      Axes axes = study_.base;
      for (const std::size_t size : study_.varying()) {
        const std::int64_t reach = study_.base[size].value * (random.below(3) == 0 ? 3 : 1);
        axes[size].value = static_cast<std::int64_t>(random.below(reach + 1));
      }
      make_fit(axes);
    }
  }

 private:
  static constexpr double budget = Study::usual_budget / 4;

  void filter_values(std::size_t size) {
    Axis& axis = study_.sizes[size].axis;
    std::erase_if(axis.values, [&](std::int64_t value) {
      return value != study_.base[size].value && study_.misfit(study_.with(size, value), Study::small_budget);
    });
    axis.min = axis.values.front();
    axis.max = axis.values.back();
  }

  /// The first of a few odd multiples of `step` that does not fit, with why.
  std::optional<std::pair<Axes, Misfit>> failure_at(std::size_t size, std::int64_t step) {
    const std::int64_t base = study_.base[size].value;
    for (const std::int64_t value : {base + step, 2 * base + 3 * step, 3 * base - step}) {
      const Axes axes = study_.with(size, value);
      if (const Misfit misfit = study_.misfit(axes, budget)) return std::pair(axes, misfit);
    }
    return std::nullopt;
  }

  void find_multiple(std::size_t size) {
    SizeStudy& known = study_.sizes[size];
    const std::int64_t base = study_.base[size].value;
    std::optional<std::pair<Axes, Misfit>> last;
    std::int64_t step = 1;
    for (; step < base; ++step) {
      if (base % step != 0) continue;
      const auto failure = failure_at(size, step);
      if (!failure) break;
      last = failure;
    }
    if (last && is_bug(size, step, last->first, last->second)) {
      study_.suspects_bug = true;
      return find_multiple(size);
    }
    known.axis.multiple_of = step;
    if (last) known.remarks.push_back(fmt::format("at {} {}", last->first[size].value, last->second.text));
  }

  /// Tiles make a kernel need multiples. A guard that is one off does not, and nor does a missing one in a kernel that
  /// has no tiles, where the launcher takes the trouble to round its grid up.
  bool is_bug(std::size_t size, std::int64_t multiple, const Axes& axes, const Misfit& misfit) {
    SizeStudy& known = study_.sizes[size];
    if (misfit.kind != Misfit::Kind::beyond || known.is_literal) return false;
    const Probe& probe = study_.probe(axes, budget);
    const Shape& shape = study_.tensors[misfit.tensor].shapes[0];
    const std::int64_t excess = probe.tensors[misfit.tensor].end - shape.span(axes);
    const std::int64_t one_more = shape.span(study_.with(axes, size, axes[size].value + 1)) - shape.span(axes);
    // Past a tile's start, tiles overrun further than they do past its middle.
    const Axes next = study_.with(size, study_.base[size].value + 1);
    const Probe& just_past = study_.probe(next, budget);
    const bool is_steady = !just_past.fault && just_past.tensors[misfit.tensor].end - shape.span(next) == excess;
    const bool is_one_step = excess == study_.tensors[misfit.tensor].lanes || excess == one_more;
    const bool is_one_off = is_steady && is_one_step && (multiple > 2 || (excess < one_more && !probe.works_in_tiles));
    const bool rounds_up = just_past.launches != study_.probe(study_.base).launches;
    const bool lacks_guard =
        rounds_up && multiple >= 8 && !probe.works_in_tiles && !known.own && study_.sketch.is_certain;
    if (!is_one_off && !lacks_guard) return false;
    study_.notes.push_back(
        fmt::format("At {} {}. That is taken for {} guard, so `{}` is not narrowed to multiples of {}. "
                    "If it always is one, say so with `multiple_of` in the task.toml that `warpsmith "
                    "init` writes.",
                    describe(axes), misfit.text, is_one_off ? "a wrong" : "a missing", known.name, multiple));
    return true;
  }

  void find_least(std::size_t size) {
    SizeStudy& known = study_.sizes[size];
    const std::int64_t step = known.axis.multiple_of;
    std::int64_t low = (known.axis.min - 1) / step;
    std::int64_t high = known.row ? 1 : study_.base[size].value / step;
    std::string why;
    for (std::int64_t next = low + 1; high - low > 1; next = (low + high) / 2) {
      const Misfit misfit = study_.misfit(study_.with(size, next * step), budget);
      (misfit ? low : high) = next;
      if (misfit) why = fmt::format("at {} {}", next * step, misfit.text);
    }
    known.axis.min = high * step;
    if (!why.empty()) known.remarks.push_back(why);
  }

  [[nodiscard]] Axes allowed(Axes axes) const {
    for (const std::size_t size : study_.varying())
      axes[size].value = study_.sizes[size].axis.at_most(axes[size].value);
    for (std::size_t size = 0; size < axes.size(); ++size) {
      if (!study_.sizes[size].varies) axes[size] = study_.base[size];
    }
    return study_.settled(axes);
  }

  /// Sizes that each work alone may fail together. Narrows them until the nearest allowed ones fit.
  void make_fit(const Axes& wanted) {
    for (Axes axes = allowed(wanted); axes != study_.base; axes = allowed(wanted)) {
      const Misfit misfit = study_.misfit(axes, budget);
      if (!misfit) return;
      std::vector<std::size_t> moved = study_.varying();
      std::erase_if(moved, [&](std::size_t size) { return axes[size] == study_.base[size]; });
      if (moved.empty()) return;
      const auto cures = [&](std::size_t size) {
        return !study_.misfit(study_.with(axes, size, study_.base[size].value), budget);
      };
      // The last size is most often the innermost, which is the one that vectors run along.
      const auto last_first = std::views::reverse(moved);
      const auto culprit = std::ranges::find_if(last_first, cures);
      narrow(culprit != last_first.end() ? *culprit : moved.back(), axes,
             fmt::format("at {} {}", describe(axes), misfit.text));
    }
  }

  void narrow(std::size_t size, const Axes& failing, const std::string& why) {
    SizeStudy& known = study_.sizes[size];
    Axis& axis = known.axis;
    const std::int64_t base = study_.base[size].value;
    const std::int64_t value = failing[size].value;
    known.remarks = {why};
    if (!axis.values.empty()) {
      std::erase(axis.values, value);
      axis.min = axis.values.front();
      axis.max = axis.values.back();
    } else if (value % base != 0 && (base / axis.multiple_of) % 2 == 0) {
      axis.multiple_of *= 2;
    } else if (value % base != 0) {
      axis.multiple_of = base;
    } else {
      return study_.fix(size, base, why);
    }
    axis.min = (axis.min + axis.multiple_of - 1) / axis.multiple_of * axis.multiple_of;
  }

  Study& study_;
};

}  // namespace

void find_domains(Study& study) { DomainFinder(study).find(); }

}  // namespace warpsmith::infer
