#include "harness/verify/checks/lenient_examination.hpp"

#include "harness/base/error.hpp"
#include "harness/verify/shrink.hpp"

namespace warpsmith {

std::optional<LenientExamination::Failure> LenientExamination::try_case(const Case& test, ReadCounts* reads) {
  Bench& bench = subject_.bench;
  has_passed_ = false;
  if (work_left_ <= 0 || !bench.budget.is_small(test.axes)) return std::nullopt;
  work_left_ -= bench.budget.work(test.axes);
  if (!examination_) {
    Subject aside = subject_.aside(scratch_);
    aside.coverage = subject_.coverage;
    examination_.emplace(std::move(aside), *bench.emulator);
  }
  ++subject_.evaluation.cases;
  try {
    has_passed_ = examination_->run_case(test, reads).test == test;
  } catch (const FailedCalls& failed) {
    examination_.reset();
    Failure failure{failed, scratch_.accuracy};
    if (failed.finding.verdict != Verdict::unsupported && is_the_files_own({.calls = {{test}}})) return failure;
  } catch (const InputError&) {
    examination_.reset();  // The reference cannot take these values.
  }
  return std::nullopt;
}

bool LenientExamination::is_the_files_own(const CallRecord& record) const {
  try {
    return subject_.is_baseline || !baseline_fails(subject_, record);
  } catch (const InputError&) {
    return false;
  }
}

void LenientExamination::reject(const Failure& failure) const {
  if (failure.calls.finding.verdict == Verdict::wrong_result) subject_.evaluation.accuracy = failure.accuracy;
  subject_.evaluation.printed = scratch_.printed;
  throw FailedCalls(failure.calls);
}

}  // namespace warpsmith
