#include "harness/verify/shrink.hpp"

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/task/relations.hpp"
#include "harness/verify/examination.hpp"
#include "harness/verify/sizes/dry_runs.hpp"
#include "harness/verify/sizes/sample_check.hpp"

namespace warpsmith {
namespace {

constexpr int most_tries = 64;
constexpr double most_work = 60e6;  // In warp instructions.
constexpr double work_of_an_idle_call = 4e3;

class Shrinker {
 public:
  Shrinker(const Subject& subject, FailedCalls failed)
      : subject_(subject), bench_(subject.bench), best_(std::move(failed)) {}

  FailedCalls run() {
    // On one thread, since what a racy kernel reads on several is a matter of chance.
    const int threads = std::exchange(bench_.threads, 1);
    drop_calls(threads > 1);
    for (bool is_shrinking = true; std::exchange(is_shrinking, false);) {
      for (std::size_t axis = 0; axis < bench_.task.axes.size(); ++axis) is_shrinking |= shrink_axis(axis);
      is_shrinking &= bench_.task.axes.size() > 1;
    }
    bench_.threads = threads;
    return std::move(best_);
  }

 private:
  [[nodiscard]] const Axes& axes() const { return best_.finding.axes; }

  /// Keeps the record if it fails alike or, with `any_finding`, at all.
  bool fails(const CallRecord& record, bool any_finding = false) {
    Evaluation scratch;
    try {
      make_calls(subject_.aside(scratch), record);
    } catch (const FailedCalls& failed) {
      const Finding& old = best_.finding;
      const Finding& found = failed.finding;
      const bool is_alike = found.verdict == old.verdict && found.line == old.line && found.place == old.place;
      if (!is_alike && !any_finding) return false;
      best_ = failed;
      subject_.evaluation.printed = scratch.printed;
      if (found.verdict == Verdict::wrong_result) subject_.evaluation.accuracy = scratch.accuracy;
      return true;
    } catch (const InputError&) {
      // The task's own files fail at that shape, which is not the finding at hand.
      return false;
    }
    return false;
  }

  bool try_record(const CallRecord& record) {
    const double work = work_of(bench_.budget, record);
    if (tries_ == most_tries || work > work_left_ || (bench_.gpu && bench_.gpu->is_lost())) return false;
    ++tries_;
    work_left_ -= work;
    return fails(record);
  }

  [[nodiscard]] CallRecord last_calls(std::size_t count) const {
    CallRecord record = best_.record;
    record.calls.erase(record.calls.begin(), record.calls.end() - static_cast<std::ptrdiff_t>(count));
    return record;
  }

  void drop_calls(bool must_repeat) {
    CallRecord alone = last_calls(1);
    Call& last = alone.calls[0];
    last.test.redraw += (last.times - 1) % 2;
    last = {last.test};
    if (best_.record.count() == 1 && !must_repeat) return;
    if (fails(alone, true)) return;
    for (std::size_t count = 1; count < best_.record.calls.size(); count *= 2) {
      if (try_record(last_calls(count))) return;
    }
    // Perhaps only their number matters.
    alone.calls[0].times = best_.record.count();
    if (best_.record.calls.size() > 1) try_record(alone);
  }

  /// In every call that has the failing shape.
  bool try_size(std::size_t axis, std::int64_t size) {
    CallRecord record = best_.record;
    const Axes smaller = with_size(bench_.task, axes(), axis, size);
    for (Call& call : record.calls) {
      if (call.test.axes == axes()) call.test.axes = smaller;
    }
    return is_smaller(smaller, axes()) && try_record(record);
  }

  bool shrink_axis(std::size_t axis) {
    const Axis range = axis_at(bench_.task, axis, axes());
    const auto size = [&] { return axes()[axis].value; };
    const std::int64_t before = size();
    if (try_size(axis, range.min)) return true;
    // Halving keeps the remainders, which a bisection does not.
    while (try_size(axis, halved(range, size()))) {
    }
    for (std::int64_t passes = std::max(halved(range, size()), range.min);;) {
      const std::int64_t middle = range.at_most(passes + (size() - passes) / 2);
      if (middle <= passes || middle >= size()) break;
      if (!try_size(axis, middle)) passes = middle;
    }
    return size() < before;
  }

  const Subject& subject_;
  Bench& bench_;
  FailedCalls best_;
  int tries_ = 0;
  double work_left_ = most_work;
};

}  // namespace

double work_of(Budget& budget, const CallRecord& record) {
  double work = 0;
  for (const Call& call : record.calls) {
    if (record.depth != Depth::whole) continue;
    work += call.times * (call.is_idle ? work_of_an_idle_call : budget.work(call.test.axes));
  }
  return work;
}

void make_calls(const Subject& subject, const CallRecord& record) {
  Bench& bench = subject.bench;
  const Case& last = record.calls.back().test;
  if (record.depth == Depth::launches_only) {
    check_launches(bench.task, subject.program, bench.device().spec(), last);
  } else if (record.depth == Depth::sampled_blocks) {
    check_sample(subject, last);
  } else {
    Examination examination(subject, record.is_on_gpu ? bench.device() : *bench.emulator);
    for (const Call& call : record.calls) examination.run(call);
  }
}

bool baseline_fails(const Subject& subject, const CallRecord& record) {
  const Program* baseline = Bench::built(subject.bench.baseline);
  if (baseline == nullptr) return false;
  Evaluation scratch;
  try {
    make_calls({.bench = subject.bench,
                .program = *baseline,
                .evaluation = scratch,
                .source_constants = subject.source_constants,
                .is_trusted = true},
               record);
  } catch (const Rejection& rejection) {
    return rejection.finding.verdict != Verdict::unsupported;
  }
  return false;
}

FailedCalls shrink(const Subject& subject, FailedCalls failed) {
  const Verdict verdict = failed.finding.verdict;
  // Each try of a timeout takes its whole limit, and a fault may have ruined a GPU's context.
  const bool is_safe =
      !failed.record.is_on_gpu || verdict == Verdict::wrong_result || verdict == Verdict::rule_violation;
  if (verdict == Verdict::timeout || verdict == Verdict::unsupported || !is_safe ||
      failed.record.depth == Depth::sampled_blocks) {
    return failed;
  }
  return Shrinker(subject, std::move(failed)).run();
}

}  // namespace warpsmith
