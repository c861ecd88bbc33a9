#include "harness/verify/sizes/sample_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/verify/cases/call_record.hpp"
#include "harness/verify/sizes/block_sample.hpp"
#include "harness/verify/sizes/sample_results.hpp"

namespace warpsmith {
namespace {

using Blocks = std::vector<std::uint64_t>;

constexpr SampleLimits brief_limits{.instructions = 5'000'000, .enough = 400'000, .pages = 16'000};

/// For a warp that strides through 2^32 elements.
constexpr std::uint64_t striding_pages = 140'000;

constexpr SampleLimits wide_limits{.instructions = 40'000'000, .enough = 20'000'000, .pages = 600'000};
constexpr int brief_draws = 1;
constexpr int wide_draws = 512;
constexpr std::size_t most_landmarks = 4;

/// A sample that gets this far into a tensor has come near its end.
constexpr double near_end = 63.0 / 64;

/// How unlikely it must be that honest blocks, in any order, fall as short.
constexpr double negligible_chance = 1e-6;

/// The furthest of the ends that a 32-bit count of bytes or elements sets inside a tensor; 0 if there is none.
std::uint64_t wrap_inside(const Tensor& tensor, const Axes& axes) {
  const std::uint64_t width = info(tensor.dtype).bytes;
  std::uint64_t wrap = 0;
  for (const std::uint64_t count : {std::uint64_t{INT32_MAX}, std::uint64_t{1} << 32}) {
    for (const std::uint64_t bytes : {count, count * width}) {
      if (bytes < tensor.stored_elements(axes) * width) wrap = std::max(wrap, bytes);
    }
  }
  return wrap;
}

double largest_tensor(const Task& task, const Axes& axes) {
  std::size_t elements = 1;
  for (const Tensor& tensor : task.tensors) elements = std::max(elements, tensor.stored_elements(axes));
  return static_cast<double>(elements);
}

class SampleCheck {
 public:
  SampleCheck(const Subject& subject, const Case& test)
      : subject_(subject), bench_(subject.bench), task_(bench_.task), test_(test) {}

  SampleReport run() {
    SampleLimits limits = brief_limits;
    if (largest_tensor(task_, test_.axes) > near_end * 0x1p31) limits.pages = striding_pages;
    const SampleOutcome brief = sample(test_.axes, brief_draws, limits, true);
    check_fault(brief);
    check_read_back(brief);
    if (brief.launches == 0 && brief.fault) return SampleReport::blind;
    const auto blocks = [&](const LaunchShape& shape) { return choose(shape, brief_draws); };
    if (const auto mismatch = find_wrong_result(bench_, test_, brief, blocks, limits)) fail(*mismatch);

    SampleReport report = SampleReport::clean;
    for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
      if (!should_reach_end(i, brief) || !falls_short(i, brief) || !falls_short(i, wide())) continue;
      check_fault(wide());
      if (share(i, control(), control_axes()) < near_end) continue;
      report = SampleReport::doubtful;
      if (is_proof(i) && (task_.tensors[i].role == Role::out || task_reaches_end(i))) fail_short(i);
    }
    return report;
  }

 private:
  [[noreturn]] void fail(const Finding& finding) const {
    throw FailedCalls(finding, {.depth = Depth::sampled_blocks, .calls = {{test_}}});
  }

  /// Where a constant in the code may point, as the number of a block or of an element.
  void add_landmarks(Blocks& blocks, std::uint64_t count) const {
    constexpr double beyond_small_cases = 1024;
    const double elements = largest_tensor(task_, test_.axes);
    const std::size_t most = blocks.size() + most_landmarks;
    for (const ComparedConstant& constant : subject_.source_constants) {
      if (!constant.is_equality || constant.is_float || constant.value <= beyond_small_cases) continue;
      for (const double block : {constant.value, constant.value / elements * static_cast<double>(count)}) {
        if (block < static_cast<double>(count) && blocks.size() < most)
          blocks.push_back(static_cast<std::uint64_t>(block));
      }
    }
  }

  [[nodiscard]] Blocks choose(const LaunchShape& shape, int draws) const {
    const Dim3& grid = shape.grid;
    const std::uint64_t count = grid.count();
    Blocks blocks{count - 1, 0};
    add_landmarks(blocks, count);
    Random random(derive_seed(test_.seed, "blocks"));
    if (draws == brief_draws) {
      // Neighbours, which are the likeliest to race.
      blocks.push_back(random.below(count));
      blocks.push_back((blocks.back() + 1) % count);
    } else {
      const std::uint64_t plane = std::uint64_t{grid.x} * grid.y;
      // Every corner, since a kernel may take any axis of its grid backwards.
      blocks.insert(blocks.end(),
                    {grid.x - 1, plane - grid.x, plane - 1, count - plane, count - plane + grid.x - 1, count - grid.x});
      for (int i = 0; i < draws; ++i) blocks.push_back(random.below(count));
    }
    return distinct(blocks);
  }

  SampleOutcome sample(const Axes& axes, int draws, const SampleLimits& limits, bool is_checked = false) {
    Case test = test_;
    test.axes = axes;
    return run_sample(bench_, subject_.program, test,
                      {.blocks = [&](const LaunchShape& shape) { return choose(shape, draws); },
                       .limits = limits,
                       .judged = is_checked ? &subject_ : nullptr});
  }

  const SampleOutcome& wide() {
    if (!wide_) wide_ = sample(test_.axes, wide_draws, wide_limits);
    return *wide_;
  }

  /// A shape like this one, but of a size at which the code is known to work.
  Axes control_axes() { return bench_.budget.fit_workload(test_.axes, CaseSize::large); }

  const SampleOutcome& control() {
    if (!control_) control_ = sample(control_axes(), wide_draws, wide_limits);
    return *control_;
  }

  /// Whether the control suffers as much from the blocks that are missing.
  bool is_control_alike(const SampleOutcome& large) {
    return control().is_cut && control().is_sound == large.is_sound &&
           control().dry.route.kernels == large.dry.route.kernels;
  }

  void check_fault(const SampleOutcome& outcome) {
    if (!outcome.fault) return;
    Finding fault = *outcome.fault;
    if (fault.verdict == Verdict::timeout || fault.verdict == Verdict::unsupported) return;
    const bool is_wild = fault.verdict == Verdict::memory_error && may_overflow(task_, test_.axes);
    if (is_wild) fault.message += "; at this size, look for an index that overflows 32 bits";
    if (outcome.is_sound || (is_wild && !control().fault && is_control_alike(outcome))) fail(fault);
  }

  void check_read_back(const SampleOutcome& outcome) {
    if (outcome.dry.route.ending != Route::Ending::reads_back) return;
    const Program* baseline = Bench::built(bench_.baseline);
    if (baseline == nullptr) return;
    if (DryRuns(task_, *baseline, bench_.emulator->spec()).call(test_).route.ending == Route::Ending::done) {
      fail({Verdict::rule_violation, "the launcher copies data back to the host, which the baseline does not"});
    }
  }

  [[nodiscard]] double share(std::size_t tensor, const SampleOutcome& outcome, const Axes& axes,
                             Precision precision = Precision::declared) const {
    const Tensor& of = task_.tensors[tensor];
    const std::size_t bytes = of.stored_elements(axes) * info(stored_as(of.dtype, precision)).bytes;
    return static_cast<double>(outcome.tensors[tensor].reach) / static_cast<double>(std::max<std::size_t>(bytes, 1));
  }

  /// Not so a tensor that only a few blocks touch, or one that indices may pick from.
  [[nodiscard]] bool should_reach_end(std::size_t tensor, const SampleOutcome& outcome) const {
    const Tensor& of = task_.tensors[tensor];
    const auto is_index = [&](const Tensor& other) {
      return &other != &of && other.is_input() && other.range && !info(other.dtype).is_float();
    };
    return of.role != Role::scratch && !of.storage &&
           (of.role == Role::out || std::ranges::none_of(task_.tensors, is_index)) &&
           of.elements(test_.axes) >= outcome.dry.largest_grid &&
           static_cast<double>(of.elements(test_.axes)) >= largest_tensor(task_, test_.axes) / 8;
  }

  /// A loop whose counter wraps never ends, and never gets past the wrap.
  [[nodiscard]] bool is_pinned(std::size_t tensor, const SampleOutcome& outcome) const {
    const std::uint64_t wrap = wrap_inside(task_.tensors[tensor], test_.axes);
    return wrap - outcome.tensors[tensor].reach < wrap / 256 && share(tensor, outcome, test_.axes) < near_end;
  }

  [[nodiscard]] bool falls_short(std::size_t tensor, const SampleOutcome& outcome) const {
    if (!outcome.has_looked()) return is_pinned(tensor, outcome);
    return share(tensor, outcome, test_.axes) < near_end ||
           outcome.tensors[tensor].reach <= wrap_inside(task_.tensors[tensor], test_.axes);
  }

  bool is_proof(std::size_t tensor) {
    constexpr int few_blocks = 8;
    const SampleOutcome& large = wide();
    if ((large.talks || !large.is_sound) && !is_control_alike(large)) return false;
    const std::uint64_t reach = large.tensors[tensor].reach;
    if (!large.is_cut || is_pinned(tensor, large)) return true;
    if (large.ended_blocks < few_blocks) return false;
    if (reach == 0 || std::pow(share(tensor, large, test_.axes), large.busy_blocks) < negligible_chance) return true;
    return stops_at_wrap(task_.tensors[tensor], reach) && control().is_cut &&
           share(tensor, control(), control_axes()) == 1;
  }

  /// In a tensor of just 2^31, every sample that misses the last block stops before the wrap, so it must stop right
  /// there.
  [[nodiscard]] bool stops_at_wrap(const Tensor& tensor, std::uint64_t reach) const {
    const std::uint64_t width = info(tensor.dtype).bytes;
    const std::uint64_t wrap = wrap_inside(tensor, test_.axes);
    const bool cuts_off_more_than_one = wrap + width < tensor.stored_elements(test_.axes) * width;
    return reach <= wrap && (cuts_off_more_than_one || reach + width > wrap);
  }

  /// An input need not be read to its end, unless the task's own code does so.
  bool task_reaches_end(std::size_t tensor) {
    return std::ranges::any_of(std::array{bench_.reference.get(), &bench_.baseline}, [&](TrustedProgram* own) {
      const Program* program = own != nullptr ? Bench::built(*own) : nullptr;
      if (program == nullptr) return false;
      const SampleOutcome outcome =
          run_sample(bench_, *program, test_,
                     {.blocks = [&](const LaunchShape& shape) { return choose(shape, brief_draws); },
                      .limits = wide_limits,
                      .precision = own->precision()});
      return share(tensor, outcome, test_.axes, own->precision()) >= near_end;
    });
  }

  [[noreturn]] void fail_short(std::size_t tensor) {
    const Tensor& of = task_.tensors[tensor];
    const TensorUse& use = wide().tensors[tensor];
    fail({.verdict = Verdict::wrong_result,
          .message = fmt::format(
              "{} is never {} beyond the first {} of its {} elements by a sample of the blocks, the first and the last "
              "among them, though with {} they reach its end{}",
              of.name, of.is_output() ? "written" : "read", use.reach / info(of.dtype).bytes,
              of.stored_elements(test_.axes), describe(control_axes()),
              may_overflow(task_, test_.axes) ? "; look for an index or a count that overflows 32 bits" : ""),
          .line = use.furthest_line,
          .place = of.name});
  }

  const Subject& subject_;
  Bench& bench_;
  const Task& task_;
  const Case& test_;
  std::optional<SampleOutcome> wide_;
  std::optional<SampleOutcome> control_;
};

}  // namespace

SampleReport check_sample(const Subject& subject, const Case& test) {
  const SampleReport report = SampleCheck(subject, test).run();
  if (report != SampleReport::blind) add_once(subject.evaluation.checks, "sampled_blocks");
  return report;
}

bool may_overflow(const Task& task, const Axes& axes) {
  return std::ranges::any_of(task.tensors, [&](const Tensor& tensor) {
    return wrap_inside(tensor, axes) > 0 || static_cast<double>(tensor.stored_elements(axes)) > near_end * 0x1p31;
  });
}

}  // namespace warpsmith
