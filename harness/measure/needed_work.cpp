#include "harness/measure/needed_work.hpp"

#include <algorithm>
#include <cmath>

#include "harness/base/error.hpp"
#include "harness/measure/census.hpp"
#include "harness/task/relations.hpp"
#include "harness/verify/bench.hpp"
#include "harness/verify/sizes/block_sample.hpp"

namespace warpsmith {
namespace {

// A census hashes every operation, so it has to be small. Instructions are per warp.
constexpr std::int64_t census_axis = 32;
constexpr std::int64_t least_census_axis = 4;
constexpr double wanted_census_flops = 100e3;
constexpr double most_census_flops = 400e3;
constexpr double most_census_bytes = 1 << 30;
constexpr std::uint64_t census_instructions = 1'000'000;
constexpr std::uint64_t sampled_census_instructions = 150'000;
constexpr std::uint64_t costed_instructions = std::uint64_t{1} << 62;

/// Below this power of an axis, a change in a count is taken for chance.
constexpr double least_power = 0.3;

/// A census with one axis changed from the first census's.
struct Variation {
  double first = 0;  ///< The axis's three sizes.
  double varied = 0;
  double wanted = 0;
  CensusResult result;

  /// By what factor a count grows on the way to the wanted size. Its root is taken to be linear, which is exact for
  /// such counts as k, 2k + 3 and (n - 2)².
  [[nodiscard]] double growth(double first_count, double varied_count) const {
    if (first_count <= 0 || varied_count <= 0) return 1;
    const double ratio = varied_count / first_count;
    const double power = std::log(ratio) / std::log(varied / first);
    if (power < least_power) return power > -least_power ? 1 : std::pow(wanted / first, power);
    const double degree = std::max(std::round(power), 1.0);
    return std::pow(1 + (std::pow(ratio, 1 / degree) - 1) * (wanted - first) / (varied - first), degree);
  }
};

template <class Key, class Value>
Value entry_or_zero(const std::map<Key, Value>& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? Value() : found->second;
}

/// The elements that so many accesses at random places meet.
double met_at_random(double elements, double accesses) {
  return elements > 0 ? -elements * std::expm1(-accesses / elements) : 0;
}

bool holds_indices(const Tensor& tensor) { return tensor.is_input() && !info(tensor.dtype).is_float(); }

class WorkCounter {
 public:
  WorkCounter(Bench& bench, const Axes& axes)
      : bench_(bench), task_(bench.task), axes_(axes), own_(bench.reference ? *bench.reference : bench.baseline) {}

  NeededWork count() {
    if (take_small_censuses()) {
      count_from_censuses();
    } else {
      count_sample();
    }
    limit_by_whole_programs();
    work_.counted_from = bench_.reference ? "reference" : has_source() ? "baseline" : "stand-in";
    if (task_.bytes) work_.bytes = bench_.budget.demand(axes_).bytes;
    if (task_.flops) {
      const double counted = work_.matrix_flops + work_.other_flops;
      const double stated = bench_.budget.demand(axes_).flops;
      work_.matrix_flops = stated * (counted > 0 ? work_.matrix_flops / counted : 1);
      work_.other_flops = stated - work_.matrix_flops;
      work_.counted_from = "task";
    }
    return work_;
  }

 private:
  /// Otherwise the baseline is a candidate standing in, whose units and shortcuts must not move the bound.
  [[nodiscard]] bool has_source() const { return !task_.baseline.text.empty(); }

  [[nodiscard]] double flops_at(const Axes& shape) const {
    const std::optional<Cost> cost = own_.cost(shape, census_instructions / 4);
    if (cost && cost->warp_instructions > census_instructions / 4.0) return HUGE_VAL;
    return cost ? cost->flops : 0;
  }

  [[nodiscard]] Axes census_shape() const {
    Axes shape = axes_;
    for (std::int64_t size = census_axis; size >= least_census_axis; size /= 2) {
      for (std::size_t i = 0; i < shape.size(); ++i) shape[i].value = std::min(axes_[i].value, size);
      shape = legal_shape(task_, shape);
      if (flops_at(shape) <= wanted_census_flops) break;
    }
    return shape;
  }

  /// With the axis doubled or, if it cannot be, halved.
  [[nodiscard]] Axes varied(const Axes& shape, std::size_t position) const {
    Axes other = shape;
    const std::vector<std::int64_t>& listed = task_.axes[position].values;
    const std::int64_t size = shape[position].value;
    const auto next = std::ranges::upper_bound(listed, size);
    for (const std::int64_t wanted : {next != listed.end() ? *next : 2 * size, size / 2}) {
      other = shape;
      other[position].value = std::min(wanted, axes_[position].value);
      other = legal_shape(task_, other);
      if (other[position] != shape[position]) break;
    }
    return other;
  }

  /// Empty if the program does not build.
  [[nodiscard]] std::optional<SampleOutcome> run(const Axes& shape, Census& census, bool is_whole) const {
    const Program* program = Bench::built(own_);
    if (program == nullptr) return std::nullopt;
    const std::uint64_t instructions = is_whole ? census_instructions : sampled_census_instructions;
    SampleRequest request{.limits = {instructions, instructions, UINT64_MAX}, .precision = own_.precision()};
    if (!is_whole) request.blocks = [](const LaunchShape& launch) { return std::vector{launch.grid.count() / 2}; };
    request.checkers = {&census};
    return run_sample(bench_, *program, {shape}, request);
  }

  [[nodiscard]] std::optional<CensusResult> census_at(const Axes& shape) const {
    Census census;
    const std::optional<SampleOutcome> outcome = run(shape, census, true);
    if (!outcome || outcome->fault || outcome->launches == 0) return std::nullopt;
    return census.finish();
  }

  /// False if the task has no shape small enough.
  bool take_small_censuses() try {
    small_ = census_shape();
    if (task_.footprint(small_) > most_census_bytes || flops_at(small_) > most_census_flops) return false;
    std::optional<CensusResult> first = census_at(small_);
    if (!first) return false;
    first_ = std::move(*first);
    for (std::size_t i = 0; i < small_.size(); ++i) {
      if (small_[i] == axes_[i]) continue;
      const Axes other = varied(small_, i);
      if (other[i] == small_[i]) continue;  // It follows from other axes.
      std::optional<CensusResult> result = census_at(other);
      if (!result) return false;
      const auto size = [&](const Axes& shape) { return static_cast<double>(shape[i].value); };
      variations_.push_back({size(small_), size(other), size(axes_), std::move(*result)});
    }
    return true;
  } catch (const InputError&) {
    // Its axes or its structured inputs leave no room at such sizes.
    return false;
  }

  void count_from_censuses() {
    for (const auto& entry : first_.by_line) add_flops_of(entry.first);
    for (const Tensor& tensor : task_.tensors) {
      add_bytes(tensor, [&](bool reads) {
        return reads ? met(tensor, &ElementUse::distinct_reads, &ElementUse::reads)
                     : met(tensor, &ElementUse::distinct_writes, &ElementUse::writes);
      });
    }
  }

  template <class Count>
  [[nodiscard]] double at_full_size(Count count_in) const {
    const double first = count_in(first_);
    double count = first;
    for (const Variation& variation : variations_) count *= variation.growth(first, count_in(variation.result));
    return count;
  }

  // Line by line, since one line's count is close to a product of the axes, and a whole program's is a sum of such.
  void add_flops_of(int line) {
    const auto counted = [&](double DistinctFlops::*member) {
      return at_full_size([&](const CensusResult& result) { return entry_or_zero(result.by_line, line).*member; });
    };
    const DistinctFlops& first = first_.by_line.at(line);
    (2 * first.matrix_products > first.products ? work_.matrix_flops : work_.other_flops) +=
        counted(&DistinctFlops::products);
    work_.other_flops += counted(&DistinctFlops::others);
  }

  /// The elements of a tensor that are read, or written.
  [[nodiscard]] double met(const Tensor& tensor, double ElementUse::*distinct, double ElementUse::*all) const {
    const auto counted = [&](double ElementUse::*member) {
      return at_full_size([&](const CensusResult& in) { return entry_or_zero(in.tensors, tensor.name).*member; });
    };
    const ElementUse first = entry_or_zero(first_.tensors, tensor.name);
    const auto elements = static_cast<double>(tensor.elements(axes_));
    const auto small_elements = static_cast<double>(tensor.elements(small_));
    const bool is_whole = first.*distinct >= small_elements;
    // Random places do not cover a tensor in a few passes.
    if ((is_whole && first.*all < 4 * small_elements) || std::ranges::none_of(task_.tensors, holds_indices)) {
      return std::min(counted(distinct), counted(all));
    }
    // What a plain gather meets is no product of the axes, but follows from the number of its accesses.
    const bool is_plain_gather = !is_whole && first.*distinct >= 0.85 * met_at_random(small_elements, first.*all);
    return std::min(is_plain_gather ? elements : counted(distinct), met_at_random(elements, counted(all)));
  }

  /// An `out` tensor must be written whole. `met(reads)` is what the task's own code meets of the others.
  template <class Met>
  void add_bytes(const Tensor& tensor, Met met) {
    const auto elements = static_cast<double>(tensor.elements(axes_));
    double moved = tensor.role == Role::out ? elements : 0;
    if (tensor.is_input()) moved += std::min(met(true), elements);
    if (tensor.role == Role::inout) moved += std::min(met(false), elements);
    work_.bytes += std::round(moved) * static_cast<double>(info(tensor.dtype).bytes);
  }

  /// One block of each launch shows the repeats within a block, and how much of a tensor is read, but not by whom.
  void count_sample() {
    Census census;
    const std::optional<SampleOutcome> outcome = run(axes_, census, false);
    const CensusResult result = census.finish();
    const std::optional<Cost> cost = own_.cost(axes_, costed_instructions);
    const double scale = cost && result.flops_seen > 0 ? cost->flops / result.flops_seen : 0;
    for (const auto& [line, flops] : result.by_line) {
      work_.matrix_flops += scale * flops.products;
      work_.other_flops += scale * flops.others;
    }
    const bool may_gather = std::ranges::any_of(task_.tensors, holds_indices);
    for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
      const Tensor& tensor = task_.tensors[i];
      const auto elements = static_cast<double>(tensor.elements(axes_));
      add_bytes(tensor, [&](bool reads) {
        const ElementUse seen = entry_or_zero(result.tensors, tensor.name);
        if (!outcome || outcome->fault || outcome->tensors[i].traffic == 0) return elements;
        // The traffic leaves out what lanes share, and has the writes in it.
        const auto width = static_cast<double>(info(stored_as(tensor.dtype, own_.precision())).bytes);
        const double part = (reads ? seen.reads : seen.writes) / std::max(seen.reads + seen.writes, 1.0);
        const double accesses = part * outcome->tensors[i].traffic / width;
        return may_gather && !holds_indices(tensor) ? met_at_random(elements, accesses) : accesses;
      });
    }
  }

  /// Tensor cores' work escapes a census. And the task needs no more than either of its programs does at this shape.
  void limit_by_whole_programs() {
    const std::optional<Cost> own = own_.cost(axes_, costed_instructions);
    const std::optional<Cost> baseline = has_source() ? bench_.baseline.cost(axes_, costed_instructions) : std::nullopt;
    if (own && own->tensor_operations > 0) work_.matrix_flops = own->tensor_operations;
    if (baseline && baseline->tensor_us > 0) {
      work_.baseline_tensor_tflops = baseline->tensor_operations / baseline->tensor_us / 1e6;
    }
    for (const std::optional<Cost>& cost : {baseline, own}) {
      if (!cost || !std::isfinite(cost->warp_instructions)) continue;
      const double done = std::max(cost->flops, cost->tensor_operations);
      work_.matrix_flops = std::round(std::min(work_.matrix_flops, done));
      work_.other_flops = std::round(std::min(work_.other_flops, done - work_.matrix_flops));
    }
  }

  Bench& bench_;
  const Task& task_;
  const Axes& axes_;
  TrustedProgram& own_;
  Axes small_;
  CensusResult first_;
  std::vector<Variation> variations_;
  NeededWork work_;
};

}  // namespace

NeededWork needed_work(Bench& bench, const Axes& axes) { return WorkCounter(bench, axes).count(); }

}  // namespace warpsmith
