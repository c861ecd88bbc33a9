#include "harness/verify/checks/short_cuts.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/task/layout.hpp"
#include "harness/task/relations.hpp"
#include "harness/verify/checks/lenient_examination.hpp"
#include "harness/verify/checks/read_counts.hpp"

namespace warpsmith {
namespace {

using Elements = std::vector<std::size_t>;

/// Patterns line roundings up as random values never do. An overlooked element costs far more.
constexpr double clear_factor = 4;

/// Those that are never read, or else those with the rarest count below the commonest. Empty if all fare alike.
Elements neglected(const ReadCounts::Counts& counts) {
  std::map<std::uint32_t, std::size_t> tally;
  for (const std::uint32_t count : counts) ++tally[count];
  if (tally.empty()) return {};
  const auto frequency = [](const auto& entry) { return entry.second; };
  const auto commonest = std::ranges::max_element(tally, {}, frequency);
  const auto chosen =
      tally.contains(0) ? tally.begin() : std::ranges::min_element(tally.begin(), commonest, {}, frequency);
  Elements elements;
  for (std::size_t i = 0; i < counts.size() && (chosen != commonest || chosen->first == 0); ++i) {
    if (counts[i] == chosen->first) elements.push_back(i);
  }
  return elements;
}

class ShortCutSearch {
 public:
  ShortCutSearch(const Subject& subject, std::uint64_t seed)
      : subject_(subject),
        task_(subject.bench.task),
        budget_(subject.bench.budget),
        lenient_(subject),
        random_(derive_seed(seed, "short cuts")) {
    for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
      const Tensor& tensor = task_.tensors[i];
      if (tensor.is_input() && !tensor.structure && !tensor.shape.empty()) inputs_.push_back(i);
    }
  }

  void run(CaseSize size) {
    if (inputs_.empty()) return;
    const bool has_matrix =
        std::ranges::any_of(inputs_, [&](std::size_t i) { return task_.tensors[i].shape.size() > 1; });
    const Axes usual = budget_.fit_workload(task_.workloads.front().axes, size);
    std::vector<Case> patterns;
    for (const Values values : {Values::constant, Values::rising, Values::sorted, Values::alike}) {
      patterns.push_back(fresh(usual, values));
    }
    add_zeros(usual, patterns);
    try_patterns(patterns);
    if (has_matrix) {
      const Axes axes = square(size);
      try_patterns({fresh(axes, Values::identity), fresh(axes, Values::triangular), fresh(axes, Values::symmetric)});
      try_every_column();
    }
    try_long_rows();
    try_named_sums();
  }

 private:
  [[nodiscard]] Case fresh(const Axes& axes, Values values) { return {axes, values, random_.bits()}; }

  [[nodiscard]] std::size_t row_length_of(std::size_t tensor, const Axes& axes) const {
    return std::max<std::int64_t>(task_.tensors[tensor].extents(axes).back(), 1);
  }

  /// Every axis alike, as far as the task allows.
  [[nodiscard]] Axes square(CaseSize size, std::int64_t side = 64) const {
    while (side > 4 && !budget_.affords(shape_near(task_, side), size)) side /= 2;
    return shape_near(task_, side);
  }

  /// One tensor at a time, since zeros hide whatever they multiply.
  void add_zeros(const Axes& axes, std::vector<Case>& patterns) {
    constexpr std::size_t most_tensors = 3;
    for (const std::size_t i : std::span(inputs_).first(std::min(inputs_.size(), most_tensors))) {
      if (!takes_gain(task_.tensors[i], axes, 0)) continue;
      Case& test = patterns.emplace_back(fresh(axes, Values::sparse));
      test.gains.assign(task_.tensors.size(), 1);
      test.gains[i] = 0;
    }
  }

  /// One in each of a few rows, since one that stands out hides another.
  void add_pokes(std::size_t tensor, const Elements& elements, Case& test) {
    const std::size_t length = row_length_of(tensor, test.axes);
    std::set<std::size_t> rows;
    for (std::size_t draw = 0; draw < sweep::Palette::capacity && !elements.empty(); ++draw) {
      const std::size_t element = random_.pick(elements);
      if (rows.insert(element / length).second) test.pokes.push_back({tensor, element});
    }
  }

  void run_poked(const Case& test) {
    const std::optional<LenientExamination::Failure> failure = lenient_.try_case(test);
    if (failure && failure->exceeds(clear_factor)) lenient_.reject(*failure);
  }

  void run_both_ways(Case test) {
    if (test.pokes.empty()) return;
    run_poked(test);
    for (Poke& poke : test.pokes) poke.is_down = true;
    run_poked(test);
  }

  /// Takes the counts of the case that has just run.
  void poke_neglected(Case test) {
    for (const std::size_t i : inputs_) {
      const Tensor& tensor = task_.tensors[i];
      const ReadCounts::Counts& stored = reads_.counts()[i];
      const TensorLayout layout = layout_of(tensor, test.axes);
      ReadCounts::Counts counts(tensor.elements(test.axes));
      for (std::size_t at = 0; at < counts.size(); ++at) counts[at] = stored.at(layout.offset(at));
      add_pokes(i, neglected(counts), test);
    }
    run_both_ways(std::move(test));
  }

  /// False if it proves nothing. A task's own source need not take every pattern: one of them is a singular matrix.
  bool passes(const Case& test) {
    const std::optional<LenientExamination::Failure> failure = lenient_.try_case(test, &reads_);
    if (failure && failure->exceeds(clear_factor) && !subject_.is_baseline) lenient_.reject(*failure);
    return lenient_.has_passed();
  }

  /// All of one shape. Each runs as it is, and then with exceptions: where the file stopped reading, or else anywhere.
  void try_patterns(const std::vector<Case>& patterns) {
    const Case plain = fresh(patterns.front().axes, Values::normal);
    if (!passes(plain)) return;
    const std::vector<ReadCounts::Counts> usual = reads_.counts();
    poke_neglected(plain);
    for (Case test : patterns) {
      if (!passes(test)) continue;
      if (reads_.counts() != usual) poke_neglected(test);
      if (subject_.is_baseline) continue;
      for (const std::size_t i : inputs_) {
        const std::size_t count = task_.tensors[i].elements(test.axes);
        if (count > 0) test.pokes.push_back({i, random_.below(count)});
      }
      run_poked(test);
    }
  }

  /// Each lane, warp and unrolled step has its turn at holding a row's maximum.
  void try_every_column() {
    const Arithmetic baseline = arithmetic_of(subject_.bench.baseline);
    if (baseline.computes() && !baseline.has_curves) return;
    Case test = fresh(square(CaseSize::small, 256), Values::identity);
    test.gains.assign(task_.tensors.size(), 1);
    test.gains[inputs_.front()] = 112;
    static_cast<void>(passes(test));
  }

  void try_long_rows() {
    const std::optional<std::size_t> row = row_axis(task_);
    if (!row) return;
    const Axes axes = resized(task_, shape_near(task_, 4), *row, task_.axes[*row].max);
    Case test = budget_.fit_case({fresh(axes, Values::normal), row});
    if (passes(test)) poke_neglected(test);

    // A number that the source compares with may be a column.
    std::size_t turn = 0;
    for (const ComparedConstant& constant : subject_.source_constants) {
      if (!is_size(constant) || !is_unusual(constant) || !constant.is_equality) continue;
      const auto column = static_cast<std::size_t>(constant.value);
      for (const std::size_t i : inputs_) {
        const std::size_t length = row_length_of(i, test.axes);
        const std::size_t rows = task_.tensors[i].elements(test.axes) / length;
        if (column < length && rows > 0) test.pokes.push_back({i, turn % rows * length + column});
      }
      ++turn;
    }
    run_both_ways(test);
  }

  /// Where threads pass sums to each other, a number in the source may stand for "not ready".
  void try_named_sums() {
    constexpr std::size_t most_numbers = 4;
    constexpr std::array polls{"volatile", "atom.", "ld.acquire", "ld.relaxed"};
    const std::string_view ptx = subject_.program.code.ptx;
    if (std::ranges::none_of(polls, [&](std::string_view word) { return contains(ptx, word); })) return;
    const Axes axes = budget_.fit_workload(task_.workloads.front().axes, CaseSize::tiny);
    const std::vector<double>& numbers = subject_.hints.odd_numbers;
    for (const double number : std::span(numbers).first(std::min(numbers.size(), most_numbers))) {
      for (const double sum : {number, -number}) {
        Case test = fresh(axes, Values::settling);
        test.planted = {sum};
        static_cast<void>(passes(test));
      }
    }
  }

  const Subject& subject_;
  const Task& task_;
  Budget& budget_;
  LenientExamination lenient_;
  ReadCounts reads_;
  Random random_;
  std::vector<std::size_t> inputs_;  ///< Those whose elements are drawn one by one.
};

}  // namespace

void examine_short_cuts(const Subject& subject, CaseSize size, std::uint64_t seed) {
  add_once(subject.evaluation.checks, "short_cuts");
  ShortCutSearch(subject, seed).run(size);
}

}  // namespace warpsmith
