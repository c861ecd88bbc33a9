#include "harness/verify/oracle/weak_task.hpp"

#include <gmock/gmock.h>

#include "harness/base/text.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/bench.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::weak_task_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Of y = factor * relu(x), with these keys for `x` and this factor.
std::string weakness(const std::string& x, const std::string& factor, const std::string& top = "") {
  const std::string kernel = edited(scale_kernel, "factor * x[i]", "factor * (x[i] > 0 ? x[i] : 0)");
  std::string definition = edited(edited(scale_definition, "x = { ", "x = { " + x), "{ range = [0.5, 2.0] }", factor);
  definition = edited(edited(definition, "100000", "200"), "65536", "128");
  const ScratchTask scratch(top + definition, kernel, replace_all(kernel, "float", "double"));
  Bench bench(load_task(scratch.file()), {});
  return find_weakness(bench.task, bench.budget, bench.host_oracle, 1).value_or("sound");
}

TEST(WeakTask, IsToldWhatPassesAndWhatToChange) {
  EXPECT_EQ(weakness("", "1.0"), "sound");
  EXPECT_THAT(weakness("range = [0.0, 1.0], ", "1.0"),
              AllOf(HasSubstr("`y` is a copy of `x`"), HasSubstr("widen the values of `x`")));
  EXPECT_THAT(weakness("range = [-1.0, 0.0], ", "1.0"), HasSubstr("`y` is all zeros"));
  EXPECT_THAT(weakness("range = [3.0, 3.000001], ", "2.0"), HasSubstr("`y` is the constant 6"));
  EXPECT_THAT(weakness("range = [3.0, 3.000001], ", "{ range = [0.5, 2.0] }"),
              HasSubstr("the answer for other input values"));
}

TEST(WeakTask, SmallResultsAreNoWeakness) { EXPECT_EQ(weakness("", "1e-20"), "sound"); }

TEST(WeakTask, ACopyMayBeTheRightAnswer) {
  EXPECT_EQ(weakness("range = [0.0, 1.0], ", "1.0", "allow = ['weak_task']\n"), "sound");
}

}  // namespace
}  // namespace warpsmith::weak_task_test
