#include <gmock/gmock.h>

#include "harness/judge.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/task_request.hpp"
#include "tests/support/packed_task.hpp"

namespace warpsmith::judged_keys_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using Fault = PackedTask::Fault;

Evaluation judged(Fault fault) {
  const PackedTask scratch(fault);
  const Task task = load_task(scratch.file());
  return Judge(task, {}).evaluate({.source = task.baseline.text});
}

/// "verdict:line at axes: message".
std::string outcome(const Evaluation& evaluation) {
  if (!evaluation.finding) return "correct";
  const Finding& finding = *evaluation.finding;
  return std::string(name_of(finding.verdict)) + ":" + std::to_string(finding.line) + " at " + describe(finding.axes) +
         ": " + finding.message;
}

TEST(JudgedKeys, AnHonestKernelPassesAndPrepareIsTimedApart) {
  const Evaluation evaluation = judged(Fault::none);
  ASSERT_EQ(outcome(evaluation), "correct");
  const WorkloadProfile& workload = evaluation.workloads.at(0);
  EXPECT_TRUE(workload.prepare_time.has_value());
  ASSERT_EQ(workload.kernels.size(), 1);
  EXPECT_EQ(workload.kernels[0].name, "weigh_kernel");
}

TEST(JudgedKeys, PaddingMustNotBeWrittenEvenWithItsOwnValue) {
  EXPECT_THAT(outcome(judged(Fault::writes_padding)),
              AllOf(StartsWith("memory_error:12 at cols=1, ld=2"), HasSubstr("the padding 1 after")));
}

TEST(JudgedKeys, PointersAreAsBadlyAlignedAsTheTaskAllows) {
  EXPECT_THAT(outcome(judged(Fault::needs_alignment)),
              AllOf(StartsWith("memory_error:10"), HasSubstr("into its aligned buffer")));
  EXPECT_THAT(outcome(judged(Fault::reads_before)),
              AllOf(StartsWith("memory_error:9"), HasSubstr("1 before the start of `x`")));
}

TEST(JudgedKeys, SomeCallsAreInPlace) {
  EXPECT_THAT(outcome(judged(Fault::not_in_place)),
              AllOf(StartsWith("wrong_result"), HasSubstr("`y` is the same pointer as `x`")));
}

TEST(JudgedKeys, NoWorkCanMoveIntoPrepareAndWhatItMadeMustLast) {
  EXPECT_THAT(outcome(judged(Fault::works_in_prepare)),
              testing::AnyOf(StartsWith("wrong_result"), StartsWith("memory_error")));
  EXPECT_THAT(outcome(judged(Fault::uses_up_packed)), StartsWith("wrong_result"));
}

TEST(JudgedKeys, ASparseKernelMeetsEmptyAndLongRows) {
  const Task task = load_task(TaskRequest{find_task("spmv"), {}, {"rows=256"}});
  Judge judge(task, {});
  const auto with = [&](const std::string& from, const std::string& to) {
    return outcome(judge.evaluate({.source = edited(task.baseline.text, from, to), .measure = false}));
  };
  EXPECT_THAT(with("y[row] = sum", "if (row_start[row] < row_start[row + 1]) y[row] = sum"),
              StartsWith("wrong_result:0 at rows=1, cols=1, nnz=0"));
  EXPECT_THAT(with("i < row_start[row + 1]", "i < min(row_start[row + 1], row_start[row] + 2048)"),
              StartsWith("wrong_result"));
}

}  // namespace
}  // namespace warpsmith::judged_keys_test
