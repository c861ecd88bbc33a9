// The sizes to be fast at, and the largest that the task allows.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/base/text.hpp"
#include "harness/infer/probing/study.hpp"

namespace warpsmith::infer {
namespace {

constexpr std::int64_t default_elements = 1 << 24;
constexpr std::int64_t most_elements = 1 << 29;

/// With fewer, a time says little but what a launch costs.
constexpr std::int64_t telling_elements = 1 << 22;

/// In warp instructions: some tens of milliseconds on a large GPU.
constexpr double most_default_work = 16e9;

class WorkloadFinder {
 public:
  explicit WorkloadFinder(Study& study) : study_(study) {}

  void find() {
    Axes wanted = default_sizes();
    for (const std::size_t size : study_.varying())
      find_most(size, std::max(headroom() * wanted[size].value, 8 * study_.base[size].value));
    wanted = fitting(default_sizes(), study_.base);
    Axes largest = wanted;
    for (const std::size_t size : study_.varying()) {
      const Axes larger = study_.with(largest, size, study_.sizes[size].axis.max);
      if (largest_tensor(larger) <= most_elements) largest = larger;
    }
    largest = fitting(largest, wanted);
    for (const std::size_t size : study_.varying()) set_most(size, largest[size].value);
    study_.workload = wanted;
    keep_given_sizes();
    // Asking for a small workload must not narrow the contract in silence.
    for (SizeStudy& size : study_.sizes) {
      if (size.varies && size.asked && size.remarks.empty())
        size.remarks = {"its max follows from --set, so raise it if larger sizes occur"};
    }
  }

 private:
  [[nodiscard]] std::int64_t headroom() const { return study_.varying().size() == 1 ? 4 : 2; }

  [[nodiscard]] std::int64_t largest_tensor(const Axes& axes) const {
    std::int64_t largest = 0;
    for (const TensorStudy& tensor : study_.tensors) largest = std::max(largest, tensor.shapes[0].span(axes));
    return largest;
  }

  [[nodiscard]] std::int64_t usual_limit(std::size_t size) const {
    const std::size_t count = study_.varying().size();
    const std::string name = lower_case(study_.sizes[size].name);
    if (count > 2 && (name == "b" || name == "nh" || is_named_like(name, {"batch", "head", "channel"})) &&
        !is_named_like(name, {"dim", "headsize"}))
      return 8;
    const auto spans = [&](const TensorStudy& tensor) {
      return tensor.shapes[0].dims.size() == 1 &&
             Expression{tensor.shapes[0].dims[0]}.mentions(study_.sizes[size].name);
    };
    const bool stands_alone = std::ranges::all_of(
        study_.tensors, [&](const TensorStudy& tensor) { return tensor.shapes[0].dims.size() == 1; });
    return count == 1 ? default_elements : stands_alone && std::ranges::any_of(study_.tensors, spans) ? 1 << 20 : 4096;
  }

  /// Those that the user or the file gives; the others doubled in turn until the tensors or the work are usual.
  [[nodiscard]] Axes default_sizes() {
    Axes axes = study_.base;
    std::vector<std::size_t> growing;
    for (const std::size_t i : study_.varying()) {
      const SizeStudy& size = study_.sizes[i];
      if (size.asked || size.own) {
        axes = study_.with(axes, i, size.axis.at_most(size.asked.value_or(size.own.value_or(0))));
      } else if (!size.is_small && !size.row) {
        growing.push_back(i);
      }
    }
    return grown(grown(axes, growing, true), growing, false);
  }

  /// Blocks that are too long to sample are put down to the worst growth that has been seen.
  double cost_after_doubling(const Axes& to, double cost, bool& is_too_long) {
    if (is_too_long || study_.probe(to, 0).ends_in(Verdict::timeout)) {
      is_too_long = true;
      return cost * steepest_growth_;
    }
    const double next = study_.probe(to, 0).cost;
    if (cost > 0) steepest_growth_ = std::max(steepest_growth_, next / cost);
    return next;
  }

  Axes grown(Axes axes, std::vector<std::size_t> growing, bool is_usual) {
    double cost = study_.probe(axes, 0).cost;
    bool is_too_long = study_.probe(axes, 0).ends_in(Verdict::timeout);
    if (is_too_long) return axes;
    while (!growing.empty()) {
      const auto next = std::ranges::min_element(growing, {}, [&](std::size_t i) { return axes[i].value; });
      const Axis& axis = study_.sizes[*next].axis;
      const Axes larger = study_.with(axes, *next, axis.at_most(2 * axes[*next].value));
      const bool is_round = !axis.values.empty() || axis.allows(2 * axes[*next].value);
      const bool has_room = is_usual ? larger[*next].value <= usual_limit(*next) &&
                                           largest_tensor(larger) <= std::max(default_elements, largest_tensor(axes))
                                     : largest_tensor(larger) > largest_tensor(axes) &&
                                           largest_tensor(larger) <= telling_elements && cost < Study::usual_budget;
      const double dearer =
          larger != axes && is_round && has_room ? cost_after_doubling(larger, cost, is_too_long) : HUGE_VAL;
      if (dearer > most_default_work) {
        growing.erase(next);
      } else {
        axes = larger;
        cost = dearer;
      }
    }
    return axes;
  }

  Misfit misfit(const Axes& axes) { return study_.misfit(axes, 4 * Study::small_budget); }

  void set_most(std::size_t size, std::int64_t most) {
    Axis& axis = study_.sizes[size].axis;
    axis.max = most;
    std::erase_if(axis.values, [&](std::int64_t value) { return value > most; });
  }

  void find_most(std::size_t size, std::int64_t wanted) {
    SizeStudy& known = study_.sizes[size];
    if (!known.axis.values.empty()) return;
    const std::int64_t step = known.axis.multiple_of;
    std::int64_t low = study_.base[size].value / step;
    std::int64_t high =
        std::min<std::int64_t>(known.is_small ? 2 * std::max(low * step, known.asked.value_or(0)) : wanted, 1 << 30) /
            step +
        1;
    std::string why;
    for (std::int64_t next = high - 1; high - low > 1; next = high > 4 * low ? 2 * low : (low + high) / 2) {
      const Axes axes = study_.with(size, next * step);
      const bool is_vast = largest_tensor(axes) > most_elements;
      const Misfit found = is_vast ? Misfit() : misfit(axes);
      (found || is_vast ? high : low) = next;
      if (found) why = fmt::format("at {} {}", next * step, found.text);
    }
    known.axis.max = low * step;
    if (!why.empty()) known.remarks.push_back(why);
  }

  /// Halves sizes, but not below `least`, until they work together.
  Axes fitting(Axes axes, const Axes& least) {
    while (const Misfit found = misfit(axes)) {
      const auto halved = [&](std::size_t size) {
        return study_.with(axes, size,
                           std::max(least[size].value, study_.sizes[size].axis.at_most(axes[size].value / 2)));
      };
      std::vector<std::size_t> sizes = study_.varying();
      std::erase_if(sizes, [&](std::size_t size) { return halved(size)[size].value >= axes[size].value; });
      if (sizes.empty()) break;
      std::ranges::stable_sort(sizes, std::greater(),
                               [&](std::size_t size) { return axes[size].value / least[size].value; });
      const auto cure = std::ranges::find_if(sizes, [&](std::size_t size) { return !misfit(halved(size)); });
      const std::size_t size = cure != sizes.end() ? *cure : sizes[0];
      if (cure != sizes.end())
        study_.sizes[size].remarks.push_back(fmt::format("at {} {}", describe(axes), found.text));
      axes = halved(size);
    }
    return axes;
  }

  /// A size that the user asks for, or that the file really fails at, stays in the task, so that the failure shows.
  void keep_given_sizes() {
    Axes own = study_.workload;
    for (std::size_t i = 0; i < own.size(); ++i) own[i].value = study_.sizes[i].own.value_or(own[i].value);
    const bool is_all_own =
        std::ranges::all_of(study_.varying(), [&](std::size_t i) { return study_.sizes[i].own.has_value(); });
    const bool fails_at_own =
        own != study_.workload && is_all_own && study_.sketch.is_certain && largest_tensor(own) <= most_elements &&
        !Study::works(study_.probe(own, Study::small_budget)) && !study_.probe(own, 0).ends_in(Verdict::timeout);
    for (std::size_t i = 0; i < own.size(); ++i) {
      SizeStudy& size = study_.sizes[i];
      if (!size.asked && !(fails_at_own && size.varies)) continue;
      const std::int64_t value = size.asked.value_or(own[i].value);
      study_.workload[i].value = value;
      if (size.axis.allows(value)) continue;
      if (!size.varies && value != size.axis.min && !is_in_shapes(size.name)) {
        throw CannotTell(
            fmt::format("`{}` could be worked out only for {}: {}\nhelp: leave out --set {}, or write the shapes in "
                        "the task.toml that `warpsmith init` writes",
                        size.name, size.axis.min, join(size.remarks, "; "), size.name));
      }
      study_.notes.push_back(fmt::format("{}={} is kept because {}, though {}.", size.name, value,
                                         size.asked ? "--set asks for it" : "the file uses it",
                                         size.remarks.empty() ? "it is very large" : size.remarks[0]));
      size.remarks.clear();
      widen(size.axis, value);
    }
  }

  [[nodiscard]] bool is_in_shapes(const std::string& name) const {
    return std::ranges::any_of(study_.tensors, [&](const TensorStudy& tensor) {
      return Expression{join(tensor.shapes[0].dims, " ")}.mentions(name);
    });
  }

  static void widen(Axis& axis, std::int64_t value) {
    if (!axis.values.empty()) axis.values.insert(std::ranges::lower_bound(axis.values, value), value);
    axis.multiple_of = std::gcd(axis.multiple_of, value);
    axis.min = std::min(axis.min, value);
    axis.max = std::max(axis.max, value);
  }

  Study& study_;
  double steepest_growth_ = 2;
};

}  // namespace

std::string describe_burden(const Study& study, const Probe& probe) {
  constexpr std::size_t most_named = 4;
  Axes sizes = study.sketch.constants;
  sizes.resize(std::min(sizes.size(), most_named));
  sizes.insert(sizes.begin(), study.base.begin(), study.base.end());
  std::string text = sizes.empty() ? "one call" : "with " + describe(sizes) + ", one call";
  if (probe.ends_in(Verdict::timeout)) return text + " has blocks that run for millions of instructions";
  const auto largest = std::ranges::max_element(probe.tensors, {}, &TensorProbe::extent);
  return text + fmt::format(" takes {:.0f} million warp instructions, and `{}` has {} elements",
                            std::ceil(probe.cost / 1e6), study.tensors.at(largest - probe.tensors.begin()).name,
                            largest->extent());
}

void weigh(Study& study) {
  const Probe& probe = study.probe(study.base, 0);
  if (study.work_of(probe) > Study::bearable_work) study.burden = describe_burden(study, probe);
}

void find_workload(Study& study) { WorkloadFinder(study).find(); }

}  // namespace warpsmith::infer
