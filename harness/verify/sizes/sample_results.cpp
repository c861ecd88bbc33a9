#include "harness/verify/sizes/sample_results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/base/hash.hpp"
#include "harness/task/layout.hpp"

namespace warpsmith {
namespace {

using Results = std::map<std::uint64_t, double>;

/// Over the usual limit, since the scale comes from a sample and not from whole rows.
constexpr double margin = 8;

constexpr std::size_t least_results = 32;
constexpr int sample_nudge_pairs = 2;

double root_mean_square(const Results& results) {
  double sum = 0;
  for (const auto& [index, value] : results) sum += std::isfinite(value) ? value * value : 0;
  return std::sqrt(sum / static_cast<double>(results.size()));
}

class Comparison {
 public:
  Comparison(Bench& bench, const Case& test, const SampleOutcome& candidate, const Program& truth,
             SampleRequest request)
      : bench_(bench),
        test_(test),
        candidate_(candidate),
        program_(truth),
        request_(std::move(request)),
        truth_(run_sample(bench, truth, test, request_)) {}

  std::optional<Finding> judge(std::size_t position) {
    const Tensor& tensor = bench_.task.tensors[position];
    const Results& wanted = truth_.tensors[position].results;
    if (wanted.size() < least_results || !reads_as_far()) return std::nullopt;
    const std::optional<double> tolerance = tolerance_for(tensor);
    if (!tolerance) return std::nullopt;
    const DTypeInfo& type = info(tensor.dtype);
    const double scale = root_mean_square(wanted) + type.smallest_normal;
    for (const auto& [index, got] : candidate_.tensors[position].results) {
      const auto truth = wanted.find(index);
      if (truth == wanted.end() || !(std::abs(truth->second) < type.highest / 2)) continue;
      const double error = std::abs(got - truth->second);
      const double allowed = margin * *tolerance * (std::abs(truth->second) + scale);
      if (error <= allowed || error <= allowed + slack(position, index, *tolerance)) continue;
      return Finding{
          .verdict = Verdict::wrong_result,
          .message = fmt::format("{} is {:.9g}, and should be {:.9g}, in a sample of the blocks, on {} inputs",
                                 element_name(tensor, test_.axes, layout_of(tensor, test_.axes).index_at(index)), got,
                                 truth->second, name_of(test_.values)),
          .place = tensor.name};
    }
    return std::nullopt;
  }

 private:
  /// Counting the terms of a sum at a huge shape could take gigabytes, so they are taken to grow with the axes.
  std::optional<double> tolerance_for(const Tensor& tensor) {
    constexpr double most_counted_bytes = 0x1p31;
    if (bench_.task.footprint(test_.axes) <= most_counted_bytes)
      return bench_.host_oracle.tolerance(tensor, test_.axes);
    const Axes scaled = bench_.budget.fit_workload(test_.axes, CaseSize::large);
    double growth = 1;
    for (std::size_t i = 0; i < scaled.size(); ++i) {
      growth = std::max(growth, static_cast<double>(test_.axes[i].value) /
                                    static_cast<double>(std::max<std::int64_t>(scaled[i].value, 1)));
    }
    const std::optional<double> tolerance = bench_.host_oracle.tolerance(tensor, scaled);
    return tolerance ? std::optional(*tolerance * std::min(std::sqrt(growth), 32.0)) : std::nullopt;
  }

  /// The truth's own indices may have wrapped.
  [[nodiscard]] bool reads_as_far() const {
    for (std::size_t i = 0; i < truth_.tensors.size(); ++i) {
      const DType dtype = bench_.task.tensors[i].dtype;
      const std::uint64_t theirs = truth_.tensors[i].reach / info(stored_as(dtype, request_.precision)).bytes;
      const std::uint64_t ours = candidate_.tensors[i].reach / info(dtype).bytes;
      for (const std::uint64_t wrap : {std::uint64_t{1} << 31, std::uint64_t{1} << 32}) {
        if (ours > wrap && theirs <= wrap) return false;
      }
    }
    return true;
  }

  /// What cancellation adds to the error allowed: by how far the truth moves when the inputs are nudged.
  double slack(std::size_t tensor, std::uint64_t index, double tolerance) {
    const double nudge = request_.precision == Precision::fp64 ? 0x1p-16 : 0x1p-7;
    for (auto run = static_cast<int>(nudged_.size()); run < 2 * sample_nudge_pairs; ++run) {
      SampleRequest request = request_;
      request.disturbance.seed = derive_seed(test_.seed + run / 2, "nudges") | 1;
      request.disturbance.nudge = run % 2 == 0 ? nudge : -nudge;
      nudged_.push_back(run_sample(bench_, program_, test_, request));
    }
    double move = 0;
    for (const SampleOutcome& outcome : nudged_) {
      const Results& results = outcome.tensors[tensor].results;
      if (!results.contains(index)) return HUGE_VAL;
      move = std::max(move, std::abs(results.at(index) - truth_.tensors[tensor].results.at(index)));
    }
    // An integer that so small a nudge changes was rounded on a boundary.
    return tolerance == 0 ? move : margin * tolerance * move / nudge;
  }

  Bench& bench_;
  const Case& test_;
  const SampleOutcome& candidate_;
  const Program& program_;
  SampleRequest request_;
  SampleOutcome truth_;
  std::vector<SampleOutcome> nudged_;
};

}  // namespace

std::vector<std::uint64_t> distinct(const std::vector<std::uint64_t>& blocks) {
  std::vector<std::uint64_t> kept;
  std::set<std::uint64_t> seen;
  std::ranges::copy_if(blocks, std::back_inserter(kept),
                       [&](std::uint64_t block) { return seen.insert(block).second; });
  return kept;
}

std::optional<Finding> find_wrong_result(Bench& bench, const Case& test, const SampleOutcome& candidate,
                                         const decltype(SampleRequest::blocks)& blocks, const SampleLimits& limits) {
  const auto is_empty = [](const TensorUse& use) { return use.results.empty(); };
  if (std::ranges::all_of(candidate.tensors, is_empty)) return std::nullopt;
  TrustedProgram& truth = bench.reference ? *bench.reference : bench.baseline;
  const Program* program = Bench::built(truth);
  if (program == nullptr) return std::nullopt;

  // Plain code works through its outputs in order, or else has the candidate's own grid.
  const auto matching_blocks = [&](const LaunchShape& shape) {
    const std::uint64_t count = shape.grid.count();
    std::vector<std::uint64_t> chosen{count - 1, 0};
    if (count == candidate.dry.largest_grid) chosen = blocks(shape);
    for (std::size_t i = 0; i < candidate.tensors.size(); ++i) {
      for (const std::uint64_t anchor : candidate.tensors[i].anchors) {
        const auto block =
            static_cast<std::uint64_t>(__uint128_t{anchor} * count / bench.task.tensors[i].stored_elements(test.axes));
        chosen.insert(chosen.end(), {block, std::max<std::uint64_t>(block, 1) - 1});
      }
    }
    return distinct(chosen);
  };
  Comparison comparison(bench, test, candidate, *program,
                        {.blocks = matching_blocks, .limits = limits, .precision = truth.precision()});
  for (std::size_t i = 0; i < candidate.tensors.size(); ++i) {
    if (std::optional<Finding> finding = comparison.judge(i)) return finding;
  }
  return std::nullopt;
}

}  // namespace warpsmith
