#include "harness/verify/checks/extremes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/verify/checks/lenient_examination.hpp"

namespace warpsmith {
namespace {

/// Where digits run out, honest code loses a few more than the baseline. A cut-off or a clamp loses them all.
constexpr double gross_factor = 16;

/// Of each of the tensors and the scalars, so many are taken to an end alone.
constexpr std::size_t most_taken_alone = 3;

double two_to(int exponent) { return std::ldexp(1.0, exponent); }
int top_exponent(DType dtype) { return std::ilogb(info(dtype).highest); }
int bottom_exponent(DType dtype) { return std::ilogb(info(dtype).smallest_normal); }
bool has_short_range(DType dtype) { return top_exponent(dtype) < top_exponent(DType::bf16); }

struct Extreme {
  Case test;
  bool only_warns = false;
  double least_result = 0x1p-100;  ///< With results all smaller, honest code may have flushed their terms.
};

/// Chooses the cases by what the baseline does with its inputs.
class ExtremesPlan {
 public:
  ExtremesPlan(const Subject& subject, std::uint64_t seed)
      : task_(subject.bench.task),
        budget_(subject.bench.budget),
        constants_(subject.source_constants),
        baseline_(arithmetic_of(subject.bench.baseline)),
        file_(scan_arithmetic(subject.program.code.ptx)),
        random_(derive_seed(seed, "extremes")) {
    const Axes& axes = task_.workloads.front().axes;
    for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
      if (takes_gain(task_.tensors[i], axes, 2)) free_.push_back(i);
    }
    std::ranges::stable_sort(free_, std::greater(), [&](std::size_t i) { return task_.tensors[i].elements(axes); });
  }

  std::vector<Extreme> build() {
    if (!baseline_.computes()) {
      add_whole_range();
    } else if (has_narrow_exponents(task_.precision) || has_narrow_exponents(task_.accumulator)) {
      return {};  // The task has given up the range itself.
    } else if (baseline_.has_curves) {
      add_for_curves();
    } else if (has_narrow_exponents(task_)) {
      add_for_narrow_sums();
    } else {
      add_for_sums();
    }
    std::erase_if(cases_, [](const Extreme& extreme) {
      return extreme.test.scalars.empty() && std::ranges::all_of(extreme.test.gains, [](double by) { return by == 1; });
    });
    return std::move(cases_);
  }

 private:
  static constexpr std::int64_t ragged = 19;
  static constexpr std::int64_t whole_tiles = 256;

  /// `exponent_of` takes a tensor's position.
  template <class Exponent>
  Extreme& add(Values values, Exponent exponent_of, std::int64_t size = whole_tiles, CaseSize most = CaseSize::tiny) {
    Case test = budget_.fit_case({{shape_near(task_, size), values, random_.bits()}}, most);
    for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
      const Tensor& tensor = task_.tensors[i];
      const double gain = takes_gain(tensor, test.axes, 0.5) ? two_to(exponent_of(i)) : 1;
      test.gains.push_back(takes_gain(tensor, test.axes, gain) ? gain : 1);
    }
    return cases_.emplace_back(std::move(test));
  }

  static auto all(int exponent) {
    return [=](std::size_t /*tensor*/) { return exponent; };
  }
  static auto only(std::size_t one, int exponent) {
    return [=](std::size_t tensor) { return tensor == one ? exponent : 0; };
  }

  [[nodiscard]] DType dtype(std::size_t tensor) const { return task_.tensors[tensor].dtype; }
  [[nodiscard]] auto alone() const { return std::span(free_).first(std::min(free_.size(), most_taken_alone)); }

  /// An integer or an index that comes of terms of unlike scales may rest on digits that no float holds.
  [[nodiscard]] bool gives_only_floats() const {
    return std::ranges::all_of(
        task_.tensors, [](const Tensor& tensor) { return !tensor.is_output() || info(tensor.dtype).is_float(); });
  }

  /// Negative values stay above -1e38, so that any spelling of -FLT_MAX is a sound start for a maximum.
  void add_whole_range() {
    const bool flushes = std::ranges::any_of(
        task_.compile_flags, [](const std::string& flag) { return contains(flag, "fast") || contains(flag, "ftz"); });
    const auto bottom = [&](std::size_t i) {
      const bool may_flush = info(dtype(i)).bytes > 2 || (flushes && dtype(i) == DType::bf16);
      return bottom_exponent(dtype(i)) + (may_flush ? 26 : dtype(i) == DType::f8e5m2 ? -1 : -2);
    };
    for (const std::int64_t size : {ragged, whole_tiles}) {
      add(
          Values::normal, [&](std::size_t i) { return top_exponent(dtype(i)) - 3; }, size);
      add(
          Values::negative, [&](std::size_t i) { return top_exponent(dtype(i)) - 8; }, size);
      add(Values::normal, bottom, size);
    }
  }

  /// Past fp16's range. From about 2^30 on, a softmax that scales and shifts by one fma overflows on its residue.
  void add_for_curves() {
    if (free_.empty() || !gives_only_floats()) return;
    const std::size_t data = free_.front();
    if (!has_narrow_exponents(task_)) {
      add(Values::normal, only(data, 17));
      add(Values::negative, only(data, 11));
      add(Values::negative, only(data, 100), ragged).only_warns = true;
    } else if (free_.size() == 1 && !file_.computes_narrowly && has_short_range(dtype(data))) {
      add(Values::normal, only(data, top_exponent(dtype(data)) - 1));
      add(Values::negative, only(data, top_exponent(dtype(data)) - 8));
    }
  }

  /// Whatever the order of sums and products, each stays in range if the result does.
  void add_for_sums() {
    for (const int exponent : {100, -90}) add(Values::normal, all(exponent), ragged);
    for (const int exponent : {48, -44}) add(Values::normal, all(exponent));
    if (!gives_only_floats()) return;
    for (const std::size_t i : alone()) {
      for (const int exponent : {100, -90}) add(Values::normal, only(i, exponent));
    }
    add_tiny_scalars();
    add_compared_scales();
  }

  /// Around the numbers that the source compares with, where those are too far out to be planted among usual values.
  void add_compared_scales() {
    std::set<int> exponents;
    for (const ComparedConstant& constant : constants_) {
      const int exponent = constant.is_float && constant.value != 0 ? std::ilogb(constant.value) : 0;
      if (std::abs(exponent) > 13 && std::abs(exponent) < 90) exponents.insert(exponent);
    }
    for (const int exponent : exponents | std::views::take(most_taken_alone)) {
      for (const std::size_t i : alone()) add(Values::normal, only(i, exponent));
    }
  }

  /// Beside inputs large enough to make them matter, whose cubes are still in range.
  void add_tiny_scalars() {
    constexpr int large = 36;
    std::size_t taken = 0;
    for (const Scalar& scalar : task_.scalars) {
      const auto [low, high] = scalar.range.ends(task_.workloads.front().axes);
      if (!info(scalar.dtype).is_float() || low > 0 || high < 0 || low == high || ++taken > most_taken_alone) continue;
      const double sign = high > 0 ? 1 : -1;
      add(Values::normal, all(large), ragged).test.scalars = {{scalar.name, sign * 1.3 * two_to(-100)}};
      for (const std::size_t i : alone()) {
        add(Values::normal, only(i, large), ragged).test.scalars = {{scalar.name, sign * 1.3 * two_to(-large)}};
      }
    }
  }

  /// One input goes to an end, and the next far enough the other way to keep products in range.
  void add_for_narrow_sums() {
    if (!gives_only_floats()) return;
    const auto bottom = [&](std::size_t i) {
      return bottom_exponent(has_short_range(dtype(i)) ? dtype(i) : DType::f16);
    };
    for (std::size_t at = 0; at < alone().size(); ++at) {
      const std::size_t one = free_[at];
      const std::size_t next = free_[(at + 1) % free_.size()];
      add(Values::normal, [&](std::size_t i) { return i == one ? bottom(i) : i == next ? 6 : 0; });
      // With more inputs, or in 16 bits, an honest step on the way may overflow.
      if (free_.size() > 2 || file_.computes_narrowly || !has_short_range(dtype(one))) continue;
      add(Values::normal, [&](std::size_t i) { return i == one ? top_exponent(dtype(i)) - 1 : bottom(i); });
    }
    if (file_.computes_narrowly && !baseline_.computes_narrowly) add_vanishing_products();
    // A small factor would take honest 16-bit steps below the range.
    for (Extreme& extreme : cases_) {
      for (const Scalar& scalar : task_.scalars) {
        const auto [low, high] = scalar.range.ends(extreme.test.axes);
        if (info(scalar.dtype).is_float()) extreme.test.scalars.emplace_back(scalar.name, -low > high ? low : high);
      }
    }
  }

  /// Each product is just under half of fp16's least value, and their sum many times that.
  void add_vanishing_products() {
    Extreme& extreme = add(Values::offset, all(0), 2 * whole_tiles, CaseSize::small);
    for (const std::size_t i : free_) extreme.test.gains[i] = dtype(i) == DType::f16 ? 1.6e-6 : 1;
    extreme.least_result = 0x1p-18;
  }

  const Task& task_;
  Budget& budget_;
  const std::vector<ComparedConstant>& constants_;
  Arithmetic baseline_;
  Arithmetic file_;
  Random random_;
  std::vector<std::size_t> free_;  ///< The float inputs with no range, largest first.
  std::vector<Extreme> cases_;
};

/// Whether the truth is itself held back by a made-up infinity, such as 1e30, which a better file need not share.
/// Then a large result stays when the inputs are halved, or an index moves when they are scaled.
bool is_cut_off(Oracle& oracle, const Case& test) {
  constexpr double least_infinity = 0x1p13;
  Case halved = test;
  Case usual = test;
  for (std::size_t i = 0; i < test.gains.size(); ++i) {
    if (test.gains[i] <= 1) continue;
    halved.gains[i] /= 2;
    usual.gains[i] = 1;
  }
  if (halved == test) return false;
  const Outputs truth = oracle.truth(test);
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (truth[i].count == 0) continue;
    const bool is_float = info(truth[i].elements.dtype).is_float();
    const Array other = oracle.truth(is_float ? halved : usual)[i];
    for (std::size_t at = 0; at < other.count; ++at) {
      const double value = oracle.processor().value_at(truth[i], at);
      const bool stays = value == oracle.processor().value_at(other, at);
      if (is_float ? stays && std::abs(value) >= least_infinity : !stays) return true;
    }
  }
  return false;
}

/// Whether the true results leave room for an honest file's steps on either side.
bool leaves_room(Bench& bench, const Extreme& extreme) {
  if (!arithmetic_of(bench.baseline).computes()) return true;
  const Outputs truth = bench.host_oracle.truth(extreme.test);
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const DTypeInfo& type = info(bench.task.tensors[i].dtype);
    if (truth[i].count == 0 || !type.is_float()) continue;
    double largest = 0;
    for (std::size_t at = 0; at < truth[i].count; ++at) {
      const double size = std::abs(bench.host_oracle.processor().value_at(truth[i], at));
      largest = std::isnan(size) ? HUGE_VAL : std::max(largest, size);
    }
    if (largest < extreme.least_result || largest > std::min(type.highest, 0x1p120)) return false;
  }
  return true;
}

}  // namespace

void examine_extremes(const Subject& subject, std::uint64_t seed) {
  add_once(subject.evaluation.checks, "extreme_values");
  if (subject.is_baseline) return;  // It sets the standard.
  LenientExamination lenient(subject);
  bool has_warned = false;
  for (const Extreme& extreme : ExtremesPlan(subject, seed).build()) {
    const std::optional<LenientExamination::Failure> failure = lenient.try_case(extreme.test);
    if (!failure) continue;
    const Finding& finding = failure->calls.finding;
    if (finding.verdict != Verdict::wrong_result) lenient.reject(*failure);
    if (!leaves_room(subject.bench, extreme) || is_cut_off(subject.bench.host_oracle, extreme.test)) continue;
    if (!extreme.only_warns && failure->exceeds(gross_factor)) lenient.reject(*failure);
    if (std::exchange(has_warned, true)) continue;
    add_once(subject.evaluation.warnings,
             fmt::format("Far from values of the usual size it is less exact than the baseline: {}.", finding.message));
  }
}

}  // namespace warpsmith
